/* The groups of counters. A group is the first word of its counters' names.
 *
 * place   whether its counts can have rows by function, line and detail
 * unit    COUNT, NANOSECONDS or BYTES. A name that ends in "ns" or "bytes" has that
 *         unit in any group.
 * worse   how a count gets worse, for the gate of `vmtally diff`: by a RISE, by a FALL,
 *         or NEVER. A time never does, since it differs between equal runs.
 * metric  its name in Prometheus, between "vmtally_" and "_total"
 * title   what it is, for people */
#ifndef VMTALLY_GROUPS_H
#define VMTALLY_GROUPS_H

/* clang-format off */

/* Groups whose counters are a plain list in the catalogue, with one slot each.
 * X(ID, prefix, the list, the want that switches it on, place, unit, worse, metric, title) */
#define VMT_PLAIN_GROUPS(X) \
    X(FRAME, frame, VMT_FRAME_COUNTERS, FRAMES, false, COUNT, RISE, "frames", "Calls and frames") \
    X(OBJECT, object, VMT_OBJECT_COUNTERS, OBJECTS, false, COUNT, NEVER, "objects", "Objects") \
    X(BYTECODE, bytecode, VMT_BYTECODE_COUNTERS, BYTECODES, true, COUNT, RISE, \
      "bytecodes", "Bytecodes") \
    X(GIL, gil, VMT_GIL_COUNTERS, GIL, true, COUNT, NEVER, "gil", "The GIL") \
    X(ALLOC, alloc, VMT_ALLOC_COUNTERS, ALLOCS, true, COUNT, RISE, "allocs", "Allocations") \
    X(MEMORY, memory, VMT_MEMORY_COUNTERS, MEMORY, true, BYTES, NEVER, "memory", "Memory") \
    X(IMPORT, import, VMT_IMPORT_COUNTERS, IMPORTS, true, COUNT, RISE, "imports", "Imports") \
    X(CLASS, class, VMT_CLASS_COUNTERS, CLASSES, true, COUNT, RISE, "classes", "Classes") \
    X(INSTANCE, instance, VMT_INSTANCE_COUNTERS, INSTANCES, true, COUNT, RISE, \
      "instances", "Instances") \
    X(REGION, region, VMT_REGION_COUNTERS, REGION_COUNTS, true, COUNT, NEVER, "regions", "Regions")

/* Groups whose names follow from probes, opcodes or generations. Such a name is
 * <prefix>.<subject>, or <prefix>.<subject><infix><aspect>. The first row that fits decides.
 *
 * An EVENT is shown even at 0. A BREAKDOWN divides up what a WHOLE counts already.
 * X(ID, prefix, infix, role, place, unit, worse, metric, subject label, aspect label, title) */
#define VMT_PATTERNED_GROUPS(X) \
    X(EVENT, event, "", EVENT, true, COUNT, RISE, \
      "events", "event", "", "sys.monitoring events") \
    X(EXCEPTION, exception, "", EVENT, true, COUNT, RISE, \
      "exceptions", "stage", "", "Exceptions, each counted once") \
    X(RARE, rare, "", EVENT, true, COUNT, RISE, \
      "rare_events", "event", "", "Changes that defeat optimizations") \
    X(OPCODE, opcode, "", WHOLE, false, COUNT, NEVER, \
      "opcodes", "opcode", "", "Bytecode instructions executed") \
    X(PAIR, pair, ".", BREAKDOWN, false, COUNT, NEVER, \
      "", "", "", "Opcode pairs") \
    X(FAILURE_REASON, spec, ".failure_reason.", BREAKDOWN, true, COUNT, RISE, \
      "failure_reasons", "family", "reason", "Failures, by reason") \
    X(MISS_REASON, spec, ".miss_reason.", BREAKDOWN, true, COUNT, RISE, \
      "miss_reasons", "family", "reason", "Attribute misses, by reason") \
    X(SPEC, spec, ".", WHOLE, false, COUNT, RISE, \
      "specialization", "family", "outcome", "Outcomes of specialization") \
    X(FORM_MISS, miss, "", BREAKDOWN, true, COUNT, RISE, \
      "misses", "opcode", "", "Misses, by specialized form") \
    X(GC, gc, ".", WHOLE, true, COUNT, NEVER, \
      "gc_other", "generation", "kind", "GC counters of another version")

/* Counters that differ from their group, or that grow when one of the VM's shared probes
 * fires. The glob is for the aspect, or for the subject where there is none.
 * X(the group's ID, glob, place, worse, probe or -1) */
#define VMT_GROUP_MEMBERS(X) \
    X(FAILURE_REASON, "*", true, RISE, VMT_PROBE_SPECIALIZE_FAILURE) \
    X(FORM_MISS, "*", true, RISE, VMT_PROBE_MISS) \
    X(SPEC, "failure", true, RISE, VMT_PROBE_SPECIALIZE_FAILURE) \
    X(SPEC, "miss", true, RISE, VMT_PROBE_MISS) \
    X(SPEC, "deopt", true, RISE, VMT_PROBE_DEOPT) \
    X(SPEC, "hit", false, FALL, -1) \
    X(SPEC, "success", false, NEVER, -1) \
    X(GC, "collections", true, RISE, VMT_PROBE_GC_PAUSE) \
    X(GC, "visits", true, RISE, -1) \
    X(GC, "pause*", true, NEVER, VMT_PROBE_GC_PAUSE) \
    X(GIL, "wait*", true, NEVER, VMT_PROBE_GIL_WAIT) \
    X(ALLOC, "objects", true, RISE, VMT_PROBE_ALLOC_OBJECT) \
    X(IMPORT, "load*", true, RISE, VMT_PROBE_IMPORT_LOAD) \
    X(CLASS, "created", true, RISE, VMT_PROBE_CLASS_CREATED) \
    X(INSTANCE, "lost_inline_values", true, RISE, VMT_PROBE_LOST_INLINE_VALUES) \
    X(FRAME, "inlined_py_calls", false, NEVER, -1) \
    X(OBJECT, "allocations*", false, RISE, -1) \
    X(OBJECT, "dict_materialized_*", false, RISE, -1)

/* clang-format on */

#endif
