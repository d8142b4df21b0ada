/* What the collector samples from outside. No interpreter counts or declares these counters. */
#ifndef VMTALLY_SAMPLED_H
#define VMTALLY_SAMPLED_H

/* X(set, its counters, cost). A set NAME comes from the collector's `source_NAME`. */
#define VMT_SAMPLED_SETS(X)                                                                        \
    X(time, "time.*", "next to nothing: sampled from outside")                                     \
    X(waits, "wait.*", "next to nothing: timed in the kernel")                                     \
    X(tasks, "task.*,loop.*", "next to nothing: sampled from outside")

/* X(name, what it is) */
#define VMT_SAMPLED_COUNTERS(X)                                                                    \
    X("time.cpu_ns", "CPU time, estimated from samples")                                           \
    X("time.gil_ns", "of that, while holding the GIL")                                             \
    X("time.gc_ns", "of that, while collecting garbage")                                           \
    X("wait.ns", "time that threads were off the CPU")                                             \
    X("wait.count", "how often they left it")                                                      \
    X("task.wait_ns", "time that asyncio's tasks were suspended, estimated from samples")          \
    X("loop.blocked_ns", "time that one step kept an event loop from its other tasks")

/* As VMT_PATTERNED_GROUPS in groups.h. Counters of no group are shown as "Other counters". */
#define VMT_SAMPLED_GROUPS(X)                                                                      \
    X(TIME, time, "", WHOLE, true, NANOSECONDS, NEVER, "time", "kind", "",                         \
      "CPU time, estimated from samples")                                                          \
    X(WAIT, wait, "", WHOLE, true, COUNT, NEVER, "waits", "kind", "", "Waits")                     \
    X(TASK, task, "", WHOLE, true, NANOSECONDS, NEVER, "tasks", "kind", "", "Suspended tasks")     \
    X(LOOP, loop, "", WHOLE, true, NANOSECONDS, NEVER, "loops", "kind", "", "Blocked event loops")

/* The detail of the time in vmtally's own code, where a run counts as well. */
#define VMT_SAMPLED_COUNTING "[counting]"

/* The detail of the time in code that the JIT has compiled, which has no line or opcode. */
#define VMT_SAMPLED_COMPILED "[jit]"

/* The detail of a step that blocks its event loop without waiting. */
#define VMT_SAMPLED_COMPUTING "computing"

/* The outermost frame of a long-lived task. */
#define VMT_SAMPLED_OLD_TASK "[long-lived task]"

/* The files of native frames that are of no library. A frame of the kernel names a system call. */
#define VMT_SAMPLED_KERNEL "[kernel]"
#define VMT_SAMPLED_NO_FILE "[no file]"

/* The native frame that stands where a C stack could not be followed. */
#define VMT_SAMPLED_MORE_C_FRAMES "[more C frames]"

enum frame_kind { FRAME_PYTHON, FRAME_NATIVE, FRAME_TASK, FRAME_KINDS };

#endif
