/* What the versions of CPython that have it have alike. The rest is in <vmtally/versions.h>. */
#ifndef UNWIND_CONSTANTS_H
#define UNWIND_CONSTANTS_H

#define THREAD_IS_BOUND 0x2
#define THREAD_IS_UNBOUND 0x4
#define THREAD_IS_ACTIVE 0x10
#define FRAME_FIRST_C_OWNER 3
#define FRAME_LAST_OWNER 4
#define TYPE_IS_BYTES (1U << 27)
#define TYPE_IS_STRING (1U << 28)
#define CODE_IS_ASYNC 0x280 /* a coroutine's or an asynchronous generator's */
#define GIL_BYTES 256       /* at most */
#define GIL_HOLDER(is_free_threaded) ((is_free_threaded) ? 16 : 8)
#define GIL_CONDITION(is_free_threaded) ((is_free_threaded) ? 40 : 32)
#define REFERENCE_TAGS 3
#define EXTENDED_ARG_OPCODE 144 /* before 3.11 */

/* Of a dict's keys, from 3.11. */
#define KEYS_INDEX_BITS 9
#define KEYS_KIND 10
#define KEYS_COUNT 24
#define KEYS_INDEX 32

#endif
