"""Other workloads on several threads at once.

Their interleaving varies, but not the code that they run: the threading module, whose waits
take different paths from run to run, is left out.
"""

import _thread

from workloads import exceptions, generators, inheritance, recursion

JOBS = (exceptions.run, generators.run, inheritance.run, recursion.run)


def run(scale):
    results = [None] * len(JOBS)

    def work(index):
        results[index] = JOBS[index](scale)

    threads = [_thread.start_joinable_thread(lambda index=index: work(index))
               for index in range(len(JOBS))]
    for thread in threads:
        thread.join()
    return results
