/* Every probe, counter and set, declared once.
 *
 * The VM, the BPF programs, the collector and the reference pages all derive
 * from these lists. Each binary declares its slots and wants by name, so a counter
 * may go anywhere in its list. Only the wants up to STACK are fixed, by the mark. */
#ifndef VMTALLY_CATALOGUE_H
#define VMTALLY_CATALOGUE_H

#include "wants.h"

/* clang-format off */

/* X(ID, name, what it counts), in the order of sys.monitoring's event numbers. */
#define VMT_EVENTS(X) \
    X(PY_START, py_start, "a Python function starts") \
    X(PY_RESUME, py_resume, "a generator or coroutine resumes") \
    X(PY_RETURN, py_return, "a Python function returns") \
    X(PY_YIELD, py_yield, "a generator or coroutine yields") \
    X(CALL, call, "Python code calls something") \
    X(LINE, line, "a new line starts") \
    X(INSTRUCTION, instruction, "a bytecode instruction starts") \
    X(JUMP, jump, "an unconditional jump") \
    X(BRANCH, branch, "a conditional branch, taken or not") \
    X(STOP_ITERATION, stop_iteration, "an inlined generator or coroutine ends") \
    X(RAISE, raise, "an exception reaches a frame") \
    X(EXCEPTION_HANDLED, exception_handled, "a handler is entered") \
    X(PY_UNWIND, py_unwind, "an exception leaves a function") \
    X(PY_THROW, py_throw, "throw() resumes a generator or coroutine") \
    X(RERAISE, reraise, "an exception is raised again") \
    X(C_RETURN, c_return, "a callable that is not Python code returns") \
    X(C_RAISE, c_raise, "a callable that is not Python code raises")

#define VMT_ORIGIN(X) \
    X(EXCEPTION_ORIGIN, exception_origin, "an exception starts")

#define VMT_RARE_EVENTS(X) \
    X(SET_CLASS, set_class, "an object's __class__ is set") \
    X(SET_BASES, set_bases, "a class's __bases__ is set") \
    X(SET_EVAL_FRAME_FUNC, set_eval_frame_func, "the frame evaluator is replaced") \
    X(BUILTIN_DICT, builtin_dict, "the builtins are changed") \
    X(FUNC_MODIFICATION, func_modification, "a function's code or defaults are changed") \
    X(WATCHED_DICT_MODIFICATION, watched_dict_modification, "a watched dict is changed") \
    X(WATCHED_GLOBALS_MODIFICATION, watched_globals_modification, \
      "globals that tier 2 relies on are changed")

/* Probes whose hits are spread over many counters. */
#define VMT_VM_PROBES(X) \
    X(SPECIALIZE_FAILURE, specialize_failure, "an instruction cannot be specialized") \
    X(MISS, miss, "a specialized instruction's guard fails") \
    X(DEOPT, deopt, "a miss sends an instruction back to the specializer") \
    X(GC_PAUSE, gc_pause, "a garbage collection has ended") \
    X(GIL_WAIT, gil_wait, "a thread has the GIL after waiting for it") \
    X(ALLOC_OBJECT, alloc_object, "an object is made") \
    X(IMPORT_LOAD, import_load, "an import has loaded a module, or failed to") \
    X(CLASS_CREATED, class_created, "a class is made") \
    X(LOST_INLINE_VALUES, lost_inline_values, "an instance loses its inline attribute values")

/* The probes of provider `vmtally`. */
#define VMT_PROBES(X) VMT_EVENTS(X) VMT_ORIGIN(X) VMT_RARE_EVENTS(X) VMT_VM_PROBES(X)

/* What else a consumer can want of the VM, beside each event. */
#define VMT_FEATURES(X) \
    X(RARE, rare, "count the rare events") \
    X(OPCODES, opcodes, "count opcode pairs, from which executions and hits follow") \
    X(SPEC, spec, "count specializations, failures, misses and deopts") \
    X(FRAMES, frames, "count calls and frames") \
    X(OBJECTS, objects, "count allocations, freelists, dicts and the type cache") \
    X(GC, gc, "count collections and time their pauses") \
    X(BY_FUNCTION, by_function, "keep rows by function") \
    X(BY_LINE, by_line, "keep rows by function and line") \
    X(BY_DETAIL, by_detail, "keep rows by function and detail text") \
    X(REGIONS, regions, "keep each region's counts apart") \
    X(STACK, stack, "add the Python callers to each probe hit") \
    X(BY_STACK, by_stack, "keep rows by call stack and line") \
    X(BY_THREAD, by_thread, "keep rows by thread and function") \
    X(BYTECODES, bytecodes, "count executed bytecodes where they run") \
    X(GIL, gil, "time the waits for the GIL, and its holders") \
    X(ALLOCS, allocs, "count allocated bytes and new objects") \
    X(NEW_OBJECTS, new_objects, "count new objects, in a host that cannot always") \
    X(IMPORTS, imports, "count imports and time their loads") \
    X(CLASSES, classes, "count new classes") \
    X(INSTANCES, instances, "count instances that lose their inline values") \
    X(REGION_COUNTS, region_counts, "count each region's entries, CPU time and wall time") \
    X(REGION_NAMES, region_names, "show each thread's region to a sampler") \
    X(MEMORY, memory, "sample allocations, and keep each sample until it is freed") \
    X(POOL_THREADS, pool_threads, "let new threads go on in the rows of those that have ended") \
    X(LIGHT, light, "keep rows from samples, and count calls, misses and classes in bursts")

#define VMT_WANTS(X) VMT_EVENTS(X) VMT_ORIGIN(X) VMT_FEATURES(X)

/* X(ID, name, wants): selectors that stand for several wants and so save links. */
#define VMT_WANT_GROUPS(X) \
    X(EVENTS, events, VMT_WANTS_EVENTS & ~VMT_WANT(INSTRUCTION)) \
    X(EXCEPTIONS, exceptions, VMT_WANTS_EXCEPTIONS) \
    X(VM, vm, VMT_WANTS_VM)

/* X(name, members, cost while counted). A member is a counter, a glob or a set. */
#define VMT_SETS(X) \
    X("events", "py_start,py_resume,py_return,py_yield,py_throw,py_unwind,call,c_return," \
                "c_raise,line,jump,branch,stop_iteration,raise,reraise,exception_handled", \
      "high: instruments the bytecode and undoes some specialization") \
    X("exceptions", "raise,reraise,exception_handled,py_unwind,py_throw,exception.origin", \
      "next to nothing unless the program raises often") \
    X("instruction", "event.instruction", "very high: turns specialization off") \
    X("rare", "rare.*", "next to nothing") \
    X("opcodes", "opcode.*", "low: a few machine instructions a bytecode") \
    X("pairs", "pair.*", "low: as opcodes") \
    X("spec", "spec.*,miss.*", "low: as opcodes, and a call for each miss") \
    X("frames", "frame.*", "low: as opcodes") \
    X("objects", "object.*", "low: a few machine instructions an allocation") \
    X("gc", "gc.*", "next to nothing outside collections") \
    X("vm", "rare,opcodes,pairs,spec,frames,objects,gc", "low: leaves the bytecode alone") \
    X("bytecodes", "bytecode.*", "low; moderate with rows") \
    X("gil", "gil.*", "next to nothing: a clock reading when the GIL changes hands") \
    X("allocs", "alloc.*", "low; moderate with rows") \
    X("memory", "memory.*", "low: a few machine instructions an allocation") \
    X("imports", "import.*", "next to nothing") \
    X("classes", "class.*", "next to nothing") \
    X("instances", "instance.*", "next to nothing") \
    X("regions", "region.*", "low: a system call at each change of region") \
    X("all", "*", "very high: as instruction")

/* X(field, key in a pystats dump, what it counts): the counters frame.<field>. */
#define VMT_FRAME_COUNTERS(X) \
    X(pyeval_calls, "Calls to PyEval_EvalDefault", "entries to the eval function") \
    X(inlined_py_calls, "Calls to Python functions inlined", "calls that stay in the eval function") \
    X(frames_pushed, "Frames pushed", "interpreter frames pushed") \
    X(frame_objects_created, "Frame objects created", "frame objects created") \
    X(eval_calls_total, "Calls via PyEval_EvalFrame[0] ", "frames evaluated from C") \
    X(eval_calls_vector, "Calls via PyEval_EvalFrame[1] ", "of those, functions and code") \
    X(eval_calls_generator, "Calls via PyEval_EvalFrame[2] ", "of those, generators") \
    X(eval_calls_legacy, "Calls via PyEval_EvalFrame[3] ", "of those, through PyEval_EvalCode") \
    X(eval_calls_function_vectorcall, "Calls via PyEval_EvalFrame[4] ", "of those, by vectorcall") \
    X(eval_calls_build_class, "Calls via PyEval_EvalFrame[5] ", "of those, class bodies") \
    X(eval_calls_slot, "Calls via PyEval_EvalFrame[6] ", "of those, special methods") \
    X(eval_calls_function_ex, "Calls via PyEval_EvalFrame[7] ", "functions called with * or **") \
    X(eval_calls_api, "Calls via PyEval_EvalFrame[8] ", "functions called through the C API") \
    X(eval_calls_method, "Calls via PyEval_EvalFrame[9] ", "methods called through the C API")

/* The counters object.<field>. */
#define VMT_OBJECT_COUNTERS(X) \
    X(from_freelist, "Object allocations from freelist", "objects taken from a freelist") \
    X(to_freelist, "Object frees to freelist", "objects put on a freelist") \
    X(allocations, "Object allocations", "calls to the object and memory allocators") \
    X(allocations512, "Object allocations to 512 bytes", "of those, under 512 bytes") \
    X(allocations4k, "Object allocations to 4 kbytes", "of those, 512 to 4,093 bytes") \
    X(allocations_big, "Object allocations over 4 kbytes", "of those, larger") \
    X(frees, "Object frees", "calls to those allocators' free") \
    X(inline_values, "Object inline values", "instances made with inline attribute values") \
    X(dict_materialized_on_request, "Object materialize dict (on request)", \
      "instance dicts made because __dict__ was wanted") \
    X(dict_materialized_new_key, "Object materialize dict (new key)", \
      "instance dicts made for a key that is not shared") \
    X(dict_materialized_too_big, "Object materialize dict (too big)", \
      "instance dicts made because the shared keys were full") \
    X(dict_materialized_str_subclass, "Object materialize dict (str subclass)", \
      "instance dicts made for a key of a str subclass") \
    X(type_cache_hits, "Object method cache hits", "type-cache hits") \
    X(type_cache_misses, "Object method cache misses", "type-cache misses") \
    X(type_cache_collisions, "Object method cache collisions", "type-cache entries replaced") \
    X(type_cache_dunder_hits, "Object method cache dunder hits", "type-cache hits on __names__") \
    X(type_cache_dunder_misses, "Object method cache dunder misses", \
      "type-cache misses on __names__") \
    VMT_IF_REFCOUNTS(VMT_REFERENCE_COUNTERS(X))

/* More counters object.<field>, in a VM that is built with `make REFCOUNTS=1`. Its dumps have one
 * more line, since these would otherwise mark them as a pystats build's. */
#define VMT_REFERENCE_COUNTERS(X) \
    X(interpreter_increfs, "Object interpreter increfs", "increfs in the eval loop") \
    X(interpreter_decrefs, "Object interpreter decrefs", "decrefs in the eval loop") \
    X(increfs, "Object increfs", "increfs elsewhere") \
    X(decrefs, "Object decrefs", "decrefs elsewhere")
#define VMT_OWN_DUMP_KEY "Written by vmtally"

#ifdef VMTALLY_REFCOUNTS
#define VMT_IF_REFCOUNTS(...) __VA_ARGS__
#else
#define VMT_IF_REFCOUNTS(...)
#endif

#define VMT_BYTECODE_COUNTERS(X) \
    X(executed, "", "bytecode instructions executed: the sum of opcode.*, with a place")

/* The waits have the bounds of VMT_GC_BUCKETS. */
#define VMT_GIL_COUNTERS(X) \
    X(waits, "", "times that a thread had to wait for the GIL") \
    X(wait_ns, "", "nanoseconds spent waiting for it") \
    X(hold_ns, "", "nanoseconds spent holding it") \
    X(forced_switches, "", "times that a waiting thread made the holder give it up") \
    X(waits_under_10us, "", "waits of under 10 us") \
    X(waits_under_100us, "", "waits of 10 to 100 us") \
    X(waits_under_1ms, "", "waits of 100 us to 1 ms") \
    X(waits_under_10ms, "", "waits of 1 to 10 ms") \
    X(waits_under_100ms, "", "waits of 10 to 100 ms") \
    X(waits_under_1s, "", "waits of 100 ms to 1 s") \
    X(waits_over_1s, "", "waits of 1 s or more")

#define VMT_ALLOC_COUNTERS(X) \
    X(objects, "", "objects made, those from freelists included") \
    X(bytes, "", "bytes taken from the object and memory allocators")

/* The second does not only grow, so its slot stays 0, and readers add up the block's samples. */
#define VMT_MEMORY_COUNTERS(X) \
    X(allocated_bytes, "", "bytes allocated by Python and C libraries, estimated from samples") \
    X(live_bytes, "", "of those, the ones still allocated at the end")

/* The bytes that a sample stands for where blocks are kept, and at least where most are freed. */
#define VMT_FINE_SAMPLE 16384
#define VMT_COARSE_SAMPLE 262144

/* The details of the first. Numbers are among the tiny ones. */
#define VMT_TINY_BLOCKS "up to 32 bytes"
#define VMT_SMALL_BLOCKS "33 to 512 bytes"
#define VMT_LARGE_BLOCKS "over 512 bytes"
/* Those of the second are this and a digit from 1 to VMT_QUARTERS. */
#define VMT_QUARTER "quarter "
#define VMT_QUARTERS 4

#define VMT_IMPORT_COUNTERS(X) \
    X(statements, "", "import statements executed") \
    X(loads, "", "imports that had to look for their module") \
    X(load_ns, "", "nanoseconds spent on those, without the loads inside them")

#define VMT_CLASS_COUNTERS(X) \
    X(created, "", "classes made")

#define VMT_INSTANCE_COUNTERS(X) \
    X(lost_inline_values, "", "instances whose attributes had to move to a dict")

/* The wall times have the bounds of VMT_GC_BUCKETS. */
#define VMT_REGION_COUNTERS(X) \
    X(entries, "", "regions entered") \
    X(cpu_ns, "", "nanoseconds of CPU time in a region, without the regions inside it") \
    X(wall_ns, "", "nanoseconds from entering a region to leaving it") \
    X(wall_under_10us, "", "regions left after under 10 us") \
    X(wall_under_100us, "", "regions left after 10 to 100 us") \
    X(wall_under_1ms, "", "regions left after 100 us to 1 ms") \
    X(wall_under_10ms, "", "regions left after 1 to 10 ms") \
    X(wall_under_100ms, "", "regions left after 10 to 100 ms") \
    X(wall_under_1s, "", "regions left after 100 ms to 1 s") \
    X(wall_over_1s, "", "regions left after 1 s or more")

/* X(slot, factor, other slot): what readers add to a slot, so that the VM need not. */
#define VMT_TERMS(X) \
    X(frame.eval_calls_total, 1, frame.eval_calls_vector) \
    X(frame.eval_calls_total, 1, frame.eval_calls_generator) \
    /* The vectorcall slot holds only the calls whose arguments did not fit. */ \
    X(frame.eval_calls_function_vectorcall, 1, frame.eval_calls_vector) \
    X(frame.eval_calls_function_vectorcall, -1, frame.eval_calls_legacy) \
    X(frame.eval_calls_function_vectorcall, -1, frame.eval_calls_build_class) \
    X(object.allocations, 1, object.allocations512) \
    X(object.allocations, 1, object.allocations4k) \
    X(object.allocations, 1, object.allocations_big)

/* The counters gc.<generation>.<field>. The pystats key follows "GC[generation] ". */
#define VMT_GC_COUNTERS(X) \
    X(collections, "collections", "collections") \
    X(visits, "object visits", "references followed") \
    X(collected, "objects collected", "unreachable objects found") \
    X(pause_ns, "", "nanoseconds spent collecting")

/* X(field, bound in ns): each pause is counted once, under the first bound above it. */
#define VMT_GC_BUCKETS(X) \
    X(pauses_under_10us, 10000) \
    X(pauses_under_100us, 100000) \
    X(pauses_under_1ms, 1000000) \
    X(pauses_under_10ms, 10000000) \
    X(pauses_under_100ms, 100000000) \
    X(pauses_under_1s, 1000000000) \
    X(pauses_over_1s, ~0ULL)

/* X(ID, name, cause, advice): spec.{LOAD,STORE}_ATTR.miss_reason.<name>. */
#define VMT_MISS_REASONS(X) \
    X(ANOTHER_TYPE, another_type, "another type reached the same instruction", \
      "An instruction remembers one type. Give each type its own copy of the code, or group the work by type.") \
    X(CLASS_CHANGED, class_changed, "the class was changed", \
      "Setting a class attribute invalidates every instruction that uses that class. Keep changing state elsewhere.") \
    X(LOST_INLINE_VALUES, lost_inline_values, "the object lost its inline values", \
      "The object outgrew its layout or had __dict__ replaced. Set every attribute in __init__; for 30 or more, use __slots__.") \
    X(DICT_MATERIALIZED, dict_materialized, "the object has a real __dict__", \
      "Avoid vars() and __dict__ on hot objects, and set every attribute in __init__.") \
    X(DICT_LAYOUT, dict_layout, "the object's dict has another layout", \
      "Create attributes in the same order on every instance, all of them in __init__.") \
    X(KEYS_CHANGED, keys_changed, "the class's instances gained a new attribute name", \
      "Introduce every attribute name in __init__, before the hot code runs.") \
    X(ATTRIBUTE_UNSET, attribute_unset, "this object lacks the attribute", \
      "Set the attribute in __init__ instead of relying on a class default or __getattr__.") \
    X(MODULE_CHANGED, module_changed, "the module's names changed, or it is another module", \
      "Add and delete module globals at import time only.") \
    X(OTHER, other, "another guard failed", \
      "A property's function changed, the frame stack had to grow, or a frame evaluator is set.")

/* clang-format on */

#define VMT_AS_PROBE(ID, name, text) VMT_PROBE_##ID,
enum vmt_probe { VMT_PROBES(VMT_AS_PROBE) VMT_PROBE_COUNT };

/* The probes before this one each have a counter, and a slot of the same number. */
#define VMT_COUNTED_PROBES VMT_PROBE_SPECIALIZE_FAILURE

/* Within one build, an event's want, probe and slot have the same number. */
#define VMT_AS_WANT(ID, name, text) VMT_WANT_BIT_##ID,
enum vmt_want_bit { VMT_WANTS(VMT_AS_WANT) VMT_WANT_COUNT };

/* Masks of the first 64 wants. Hot paths keep the first 32: see vmt_wants_mask(). */
#define VMT_WANTED(wants, ID) vmt_wants_has(wants, VMT_WANT_BIT_##ID)
#define VMT_WANT(ID) (1ULL << VMT_WANT_BIT_##ID)
#define VMT_WANTS_EVENTS (VMT_WANT(EXCEPTION_ORIGIN) - 1)
#define VMT_WANTS_EXCEPTIONS                                                                       \
    (VMT_WANT(RAISE) | VMT_WANT(RERAISE) | VMT_WANT(EXCEPTION_HANDLED) | VMT_WANT(PY_UNWIND) |     \
     VMT_WANT(PY_THROW) | VMT_WANT(EXCEPTION_ORIGIN))
/* The events that rewrite bytecode, and so change specialization. */
#define VMT_WANTS_INSTRUMENTED (VMT_WANTS_EVENTS & ~VMT_WANTS_EXCEPTIONS)
#define VMT_WANTS_VM                                                                               \
    (VMT_WANT(RARE) | VMT_WANT(OPCODES) | VMT_WANT(SPEC) | VMT_WANT(FRAMES) | VMT_WANT(OBJECTS) |  \
     VMT_WANT(GC))
#define VMT_WANTS_ROWS                                                                             \
    (VMT_WANT(BY_FUNCTION) | VMT_WANT(BY_LINE) | VMT_WANT(BY_DETAIL) | VMT_WANT(BY_STACK) |        \
     VMT_WANT(BY_THREAD))
#define VMT_BURST_SHARE 256 /* bursts take at least one part of the CPU time in so many */
#define VMT_WANTS_IN_BURSTS                                                                        \
    (VMT_WANT(PY_START) | VMT_WANT(PY_RESUME) | VMT_WANT(CALL) | VMT_WANT(SPEC) | VMT_WANT(CLASSES))
/* LIGHT counts these only part of the time, if they are frequent. */
#define VMT_WANTS_THINNED (VMT_WANT(RAISE) | VMT_WANT(EXCEPTION_ORIGIN))
/* These say how to count. Alone they count nothing. */
#define VMT_WANTS_MODES                                                                            \
    (VMT_WANTS_ROWS | VMT_WANT(REGIONS) | VMT_WANT(STACK) | VMT_WANT(POOL_THREADS))

#define VMT_AS_MISS_REASON(ID, name, cause, advice) VMT_MISS_##ID,
enum vmt_miss_reason { VMT_MISS_REASONS(VMT_AS_MISS_REASON) VMT_MISS_REASON_COUNT };

#endif
