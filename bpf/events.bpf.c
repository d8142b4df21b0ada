/* The event stream. A trigger runs at some moment in a target's thread, has the unwinder read where
 * that thread is in Python, and sends the collector one event_record. */
#include "triggers/listing.bpf.h"
#include "triggers/mapping.bpf.h"
#include "triggers/process.bpf.h"
#include "triggers/switch.bpf.h"
#include "triggers/tick.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";
