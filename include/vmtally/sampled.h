/* The counters that the collector samples from outside. No interpreter counts or declares them. */
#ifndef VMTALLY_SAMPLED_H
#define VMTALLY_SAMPLED_H

/* As VMT_SETS. */
#define VMT_SAMPLED_SETS(X) X("time", "time.*", "next to nothing: sampled from outside")

#define VMT_SAMPLED_PREFIX "time."

/* The detail of the time in vmtally's own code, where a run counts as well. */
#define VMT_SAMPLED_COUNTING "[counting]"

/* The detail of the time in code that the JIT has compiled, which has no line or opcode. */
#define VMT_SAMPLED_COMPILED "[jit]"

/* X(ID, name, what it is) */
#define VMT_SAMPLED_COUNTERS(X)                                                                    \
    X(CPU, "time.cpu_ns", "CPU time, estimated from samples")                                      \
    X(GIL, "time.gil_ns", "of that, while holding the GIL")                                        \
    X(GC, "time.gc_ns", "of that, while collecting garbage")

#endif
