/* A thread that spins in C for 10 ms of its CPU time and then calls back, ten times over. */
#include <pthread.h>
#include <time.h>

void call_from_a_thread(void (*function)(void));

static void (*callback)(void);

static double thread_time(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void *take_turns(void *unused)
{
    for (int i = 0; i < 10; i++) {
        double end = thread_time() + 0.01;

        while (thread_time() < end)
            ;
        callback();
    }
    return unused;
}

void call_from_a_thread(void (*function)(void))
{
    pthread_t thread;

    callback = function;
    pthread_create(&thread, NULL, take_turns, NULL);
    pthread_join(thread, NULL);
}
