/* Tells the collector where a target maps code, which it could not find out after the target's end.
 */
#ifndef TRIGGERS_MAPPING_BPF_H
#define TRIGGERS_MAPPING_BPF_H

#include "native_records.h"
#include "programs.bpf.h"

SCRATCH(mapping_records, struct mapping_record, 1);

SEC("raw_tp/ma_write")
int BPF_PROG(on_mapping, const char *caller, void *tree, long index, struct vm_area_struct *area)
{
    struct file *file = is_on ? newly_mapped_file(area) : NULL;
    struct mapping_record *record;
    __u64 size;
    __u32 pid;

    if (!file || !(BPF_CORE_READ(area, vm_flags) & VM_EXEC) || !is_target(pid = current_pid()) ||
        !(record = scratch(&mapping_records, 0)))
        return 0;
    record->kind = RECORD_MAPPING;
    record->program = program_of(current_task(), pid);
    record->start = BPF_CORE_READ(area, vm_start);
    record->end = BPF_CORE_READ(area, vm_end);
    record->first_page = BPF_CORE_READ(area, vm_pgoff);
    read_version(&record->file, file);
    read_names(record->path.names, &record->path.size, visible_path(file));
    size = offsetof(struct mapping_record, path.names) + record->path.size;
    barrier_var(size);
    if (size <= sizeof(*record))
        send(record, size, false);
    return 0;
}

#endif
