vmtally(1)

# NAME

vmtally - count what CPython does, from outside

# SYNOPSIS

*vmtally explain* _TARGET_|_INPUT_... [*--deep*] [*--charge-to* _GLOB_] [*--thread* _GLOB_] [*--native*] [*-f* _FORMAT_] [*-o* _FILE_]++
*vmtally stat* _TARGET_ [_VIEW_] [*--regions*] [*--per-event*] [*-I* _MS_]++
*vmtally trace* _TARGET_ [*-e* _SET_] [*--stack* _N_] [*-f* text|json] [*-o* _FILE_]++
*vmtally top* _TARGET_ [*-e* _SET_] [*-I* _MS_]++
*vmtally dump* _PID_... [*--children*] [*--native*] [*-f* text|json] [*-o* _FILE_]++
*vmtally report* _INPUT_... [_VIEW_] [*--thread* _GLOB_]++
*vmtally diff* _BASE_ _HEAD_ [_VIEW_] [*--thread* _GLOB_] [*--fail-over* _PERCENT_]++
*vmtally list* [*-p* _PID_ | _BINARY_] [*-e* _SET_]++
*vmtally doctor* [*-p* _PID_]++
*vmtally preload* [*--remove*] _PYTHON_++
*vmtally wake* _PID_

# DESCRIPTION

vmtally samples CPU time and waits in CPython 3.9 to 3.15. It also counts calls, exceptions, opcodes,
specialization, allocations and garbage collections, and can attach to a program that is already running.
The program needs no flag or import. A stock CPython 3.12 to 3.15 is counted through a library, the agent,
which gives events, exceptions, rare events, garbage collection, allocations, memory, imports, classes and
regions. The rest needs the patched VM, *vmtally-python3*.

Without privileges, vmtally counts a _COMMAND_, and samples the time and waits of that or of your own processes.
Counting a running process, *-a*, *--native* and *trace* load BPF programs, so run them with *sudo*(8). A _COMMAND_
then still runs as you, and output files are yours.

# COMMANDS

*explain*
	Say what is slow and why, in a target or a saved result: where the wall time went,
	and the costliest causes of waiting and of CPU time, each with
	your own line, the evidence and what to change. Running processes are watched for 10 seconds.
	It also names the lines whose memory keeps growing, from the set *memory*.
	It hardly slows the program, as its counts are estimates. *--deep* counts exactly, and says
	what that cost.

*stat*
	Count, and write one result, or one for each interval.

*trace*
	Print a line for each event, with its time, process, thread, place and detail.

*top*
	Show rates by event, function and process on the terminal. Its last line names the keys.

*dump*
	Show every thread and asyncio task of some processes now: its stack, what it waits for and who
	holds that, and deadlocks. It takes PIDs, *--children*, *--native*, *-f* text or json, and *-o*.

*report*
	Add up, filter and regroup saved results and CPython's pystats dumps.

*diff*
	Show what changed between two results, the largest changes first.

*list*
	Show the sets, counters and probes. With *-e*, name each counter that _SET_ selects.

*doctor*
	Try everything that counting needs, and give a remedy for each failure.

*preload*
	Make every process of a stock CPython or a venv start with a dormant agent. *-a* and *--cgroup*
	need that, and so does *-p* before 3.14. *--remove* undoes it.

*wake*
	Load the agent into a stock CPython, or have it notice the probes of another tracer.

# TARGET

*--* _COMMAND_...
	Run the command, and watch it and its descendants from their start.

*-p*, *--pid* _PID_[,_PID_]
	Watch running processes. *--children* adds their descendants, present and future.

*-a*, *--all*
	Watch every probed interpreter, running or started later. *--cgroup* _PATH_ does so within
	one service or container.

*--python* _PATH_
	Name an interpreter that may start later, so that its start is not missed.

*-d*, *--duration* _SECONDS_
	Stop after this long. Otherwise a run ends with its targets, or at SIGINT, SIGTERM or
	SIGHUP. A _COMMAND_ is never cut short, and signals are passed on to it.

*--no-bpf*
	Work as without privileges, even with them.

*-v*, *--verbose*
	Show each file that is attached, and libbpf's log.

# VIEW

*-e*, *--events* _SET_
	A comma list of sets, counters, globs and event names. The set *all* leaves out *memory*,
	*time*, *waits* and *tasks*. For *stat* and *top* the default is
	events,rare with a _COMMAND_ and rare,exceptions,gc otherwise. For *trace* it is
	rare,exception.origin,gc.

*--by* _KEYS_
	Keep rows by process, thread, cgroup, script, region, stack, function, line or detail.
	Stacks regroup to functions and lines, both as self and as total with callees.

*--native*
	Sample C frames between and beneath the Python frames, for *time* and *waits*.
	By function, C functions then have rows of their own.

*--charge-to* _GLOB_
	Give each count to the innermost frame whose file matches. It may be repeated, and
	needs stacks.

*--file* _GLOB_, *--top* _N_
	Keep only the rows from matching source files, or only the largest. *trace* takes
	*--file* too, and shows only the events in such files.

*--thread* _GLOB_
	For *report*, *diff* and *explain*: keep only the threads whose name or id matches, in the
	totals too. It needs rows by thread.

*-f*, *--format* _FORMAT_
	text, json, csv, markdown, html, pystats, prometheus, folded, pprof or timeline; *diff* has the
	first five. Folded and pprof are for flame graphs, and make *stat* count by stack.
	Timeline (_.trace.json_) is a track for each thread, for Perfetto; *stat* then samples time and waits
	unless *-e* is given.

*-o*, *--output* _FILE_
	Write to _FILE_, whose extension picks the format unless *-f* does. The default is standard
	output, or standard error if there is a _COMMAND_.

# OTHER OPTIONS

*-I*, *--interval* _MS_
	*stat*: write a result this often. *top*: refresh this often.

*--regions*
	*stat*: count and sample only inside vmtally.region(), in the requests of
	vmtally.WSGIMiddleware and vmtally.ASGIMiddleware, and between sys.\_stats_on() and
	sys.\_stats_off().

*--per-event*
	*stat*: trap at each event instead of counting in batches.

*--rate* _HZ_
	*stat*, *top*, *explain*: samples a second for the set *time*, which is CPU time sampled from outside
	in any CPython 3.9 to 3.15. The default is 199.

*--label* _NAME_=_VALUE_
	*stat*: put a label in the result.

*-q*, *--quiet*
	*stat*: show no progress on a terminal.

*--buffer* _MB_
	*stat*, *trace*: the kernel memory for snapshots or for waiting events.

*--stack* _N_
	*trace*: add up to _N_ Python callers to each event.

*--per* second|_COUNTER_
	*diff*: compare rates, for runs of different length or traffic.

*--strip-prefix* _DIR_
	*diff*: match files by what follows _DIR_ in their paths.

*--fail-over* _PERCENT_, *--min-count* _N_
	*diff*: fail if a counter is worse by more than _PERCENT_; ignore counts under _N_.
	A time or an estimate fails only if *-e* names it.

# EXIT STATUS

0 for success, 1 for a failure, 2 for wrong usage, and 3 from *diff --fail-over*. With a
_COMMAND_, the status is the command's own, 128+_N_ if signal _N_ ended it, 125 if vmtally failed,
126 if it could not be run, or 127 if it was not found.

# EXAMPLES

```
sudo vmtally explain -p 1234 --children
sudo vmtally stat -- vmtally-python3 bench.py
sudo vmtally stat -e 'spec.*.miss' --by line,detail -p 1234 -d 10
sudo vmtally trace -e exception.origin --stack 5 -p 1234
vmtally diff before.json after.json --by function
```

# OVERHEAD

An interpreter that nobody watches only checks now and then whether someone has attached. Under *stat* and
*top* it counts in its own memory, at a cost that depends on _SET_; *vmtally list* ranks the
sets. Most monitoring events rewrite the bytecode and undo some specialization while they are
counted. *trace*, *--per-event* and bpftrace trap into the kernel at every event, in every
process that the probes are placed in, so keep them for events that are not hot.

The measured figures and their method are in _overhead.md_ in the manual.

# FILES

Under the prefix, such as /usr or /usr/local:

_share/doc/vmtally/_
	The manual.

_share/vmtally/bpftrace/_
	Ready bpftrace scripts.

_lib/vmtally/python/_
	The patched VM, to which _bin/vmtally-python3_ links.

_lib/vmtally/agent/_
	The agent.

_lib/systemd/system/vmtally.service_
	Feeds node_exporter's textfile collector.

# SEE ALSO

*bpftrace*(8), *perf-stat*(1), *python3*(1)
