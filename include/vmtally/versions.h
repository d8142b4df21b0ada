/* What differs between versions of CPython: where fields are, and how opcodes are numbered. Each
 * version has a file in probes/versions/, which probes/tools/generate_version.py writes. */
#ifndef VMTALLY_VERSIONS_H
#define VMTALLY_VERSIONS_H

#include <linux/types.h>

/* X(minor version of Python 3), in order and with no gap */
#define VMT_VERSIONS(X) X(9) X(10) X(11) X(12) X(13) X(14) X(15)

#define VMT_AS_INDEX(minor) VMT_INDEX_OF_3_##minor,
enum { VMT_VERSIONS(VMT_AS_INDEX) VMT_VERSION_COUNT };
#define VMT_OLDEST_MINOR 9
#define VMT_NEWEST_MINOR (VMT_OLDEST_MINOR + VMT_VERSION_COUNT - 1)

/* Before 3.11 there is no Py_Version. A function that came with 3.9 or 3.10 tells those apart, and
 * their patch release stays unknown. */
#define VMT_FIRST_MINOR_WITH_VERSION 11
#define VMT_VERSION_OF(minor) (3U << 24 | (minor) << 16 | 0xF0)

/* Of a PY_VERSION_HEX. Before its release candidates, a version's structures still change. */
static inline int vmt_version_is_readable(__u32 version)
{
    return version >> 24 == 3 && (version >> 16 & 0xFF) - VMT_OLDEST_MINOR < VMT_VERSION_COUNT &&
           (version & 0xFF) >= 0xC0;
}

/* The fields that the unwinder and the agent read. The script says which member each is. */
enum vmt_python_field {
    RUNTIME_INTERPRETERS,
    RUNTIME_GIL,
    RUNTIME_THREAD, /* the state that holds that GIL */
    INTERPRETER_ID,
    INTERPRETER_NEXT,
    INTERPRETER_THREADS,
    INTERPRETER_GC,
    INTERPRETER_GIL,
    INTERPRETER_MODULES,
    GIL_ENABLED,
    GC_COLLECTING,
    GC_FRAME,
    THREAD_NEXT,
    THREAD_INTERPRETER,
    THREAD_FRAME,
    THREAD_CFRAME,
    THREAD_ID,
    THREAD_NATIVE_ID,
    THREAD_SERIAL,
    THREAD_STATUS,
    THREAD_TRACING,
    THREAD_CONTEXT_VERSION,
    THREAD_EXECUTOR,
    THREAD_SIZE,
    THREAD_TASKS,
    CFRAME_FRAME,
    CFRAME_PREVIOUS,
    FRAME_PREVIOUS,
    FRAME_CODE,
    FRAME_INSTRUCTION,
    FRAME_OWNER,
    FRAME_IS_ENTRY,
    FRAME_COPY,
    FRAME_LOCALS,
    FRAME_STACK,
    FRAME_TOP, /* of its stack: an index, or in 3.9 and from 3.14 an address */
    FRAME_BLOCK_COUNT,
    FRAME_BLOCKS,
    CODE_FILE,
    CODE_NAME,
    CODE_LINES,
    CODE_FIRST_LINE,
    CODE_VERSION,
    CODE_EXECUTORS,
    CODE_FIRST_TRACEABLE,
    CODE_UNITS,
    CODE_COPIES,
    CODE_FLAGS,
    CODE_HANDLERS,
    CODE_VARIABLES,
    OBJECT_TYPE,
    TYPE_FLAGS,
    TYPE_NAME,
    TYPE_KEYS,
    TYPE_DICT_OFFSET,
    BYTES_SIZE, /* and that of any other object that has a size */
    BYTES_DATA,
    STRING_STATE,
    STRING_LENGTH,
    STRING_DATA,
    STRING_WIDE_DATA, /* if it is not ASCII */
    DICT_KEYS,
    DICT_VALUES,
    SET_MASK,
    SET_TABLE,
    COROUTINE_FRAME,     /* before 3.11, its address */
    COROUTINE_STATE,     /* before 3.11, in that frame */
    COROUTINE_EXECUTING, /* no offset, but a state. The lesser ones are before it or suspended. */
    VMT_PYTHON_FIELDS
};

/* A field can move between patch releases and between builds. So from 3.13, _PyRuntime begins with
 * a list of offsets, _Py_DebugOffsets. A field's offset is the 64 bits that lie `listed_at` bytes
 * into that list, plus `added`: a field that the list leaves out goes by a neighbour. Without
 * `listed_at`, it is `added` alone. Both are 0 if the version lacks the field. */
struct vmt_offset {
    __u16 listed_at;
    __s16 added;
};

#define VMT_OPCODE_NAME_SIZE 48

struct vmt_version {
    struct vmt_offset offsets[VMT_PYTHON_FIELDS];
    char opcode_names[256][VMT_OPCODE_NAME_SIZE]; /* empty where the number is unused */
    /* Only for 3.11 and 3.12, whose frames can point into an instruction's caches: its length in
     * code units, with them. 0 if unknown, as where sys.monitoring hides the real opcode. */
    __u8 opcode_units[256];
};

#define VMT_AS_DECLARATION(minor) extern const struct vmt_version vmt_version_3_##minor;
VMT_VERSIONS(VMT_AS_DECLARATION)

/* NULL if the version is not one of ours. */
static inline const struct vmt_version *vmt_version_find(unsigned minor)
{
#define VMT_AS_ADDRESS(minor) &vmt_version_3_##minor,
    const struct vmt_version *const versions[] = {VMT_VERSIONS(VMT_AS_ADDRESS)};

    return minor - VMT_OLDEST_MINOR < VMT_VERSION_COUNT ? versions[minor - VMT_OLDEST_MINOR] : 0;
}

#endif
