#include "explain/blame.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/text.h"

#define SEVERAL_RESTS 3
#define NEARLY_ALL 0.9
#define SOME_SERVING 0.02 /* of the time in handlers */

/* From here on, the standard library runs what others have handed to it. In a forked worker, the
 * frames outside are its parent's, and never return. */
static bool starts_afresh(const struct stack_frame *frame)
{
    static const struct {
        const char *file, *function;
    } loops[] = {{"/multiprocessing/process.py", "*_bootstrap"},
                 {"/asyncio/base_events.py", "*run_forever"},
                 {"/asyncio/runners.py", "Runner.run"},
                 {"/socketserver.py", "*serve_forever"}};

    for (size_t i = 0; i < ARRAY_LENGTH(loops); i++) {
        if (text_ends_with(frame->file, loops[i].file) &&
            fnmatch(loops[i].function, frame->function, 0) == 0)
            return true;
    }
    return false;
}

static struct line *line_of(const struct charges *charges, const struct stack *stack)
{
    return &charges->lines[stack->frame->number];
}

/* Generated code, such as a dataclass's, belongs to the package that calls it. */
static int nearness(const struct line *line)
{
    return 2 * (int)line->owner - (line->owner == OWNER_PACKAGE && line->frame->file[0] == '<');
}

static bool is_importer(const struct stack_frame *frame)
{
    return text_starts_with(frame->file, "<frozen importlib._bootstrap");
}

/* Neither a decorator's wrapper nor the import system says what was asked for. */
static bool is_go_between(const struct stack_frame *frame)
{
    return strstr(frame->function, "<locals>") || is_importer(frame);
}

static void follow_call(const struct charges *charges, const struct stack *stack,
                        const struct call_path *outer, struct call_path *path)
{
    const struct known_function *known = line_of(charges, stack)->known;
    bool is_better =
        !outer->call || (!outer->known && known) ||
        (!outer->known && is_go_between(outer->call->frame) && !is_go_between(stack->frame));

    path->charged = outer->charged;
    path->callee = outer->callee ?: stack->frame;
    path->known = outer->known ?: known;
    path->call = is_better ? stack : outer->call;
}

static void make_path(struct charges *charges, const struct stack *stack)
{
    struct call_path *path = &charges->paths[stack->number];
    struct line *line = line_of(charges, stack);
    const char *function = stack->frame->function;
    bool is_module = strcmp(function, "<module>") == 0, is_users = line->owner == OWNER_USER;

    *path = (struct call_path){
        .charged = line, .total_ns = path->total_ns, .is_importing = is_importer(stack->frame)};
    if (!stack->caller) {
        path->is_of_main = is_module || strcmp(function, "_run_module_as_main") == 0;
        path->is_long_lived = strcmp(function, VMT_SAMPLED_OLD_TASK) == 0;
        return;
    }

    const struct call_path *outer = &charges->paths[stack->caller->number];
    const struct line *caller = line_of(charges, stack->caller);
    bool is_afresh = !is_users && (caller->passes_on || starts_afresh(stack->frame));
    bool is_handler = is_users && !is_module && caller->owner != OWNER_USER;

    if (!is_afresh && nearness(line) < nearness(outer->charged))
        follow_call(charges, stack, outer, path);
    path->is_importing |= outer->is_importing && !is_afresh && !is_users;
    path->is_startup = (outer->is_startup && !is_afresh) ||
                       (is_importer(stack->frame) && strcmp(function, "_load_unlocked") == 0);
    path->is_of_main = outer->is_of_main;
    path->is_long_lived = outer->is_long_lived;
    path->handler = is_handler ? stack : outer->handler;
    path->handler_caller = is_handler ? outer : outer->handler_caller;
    path->dispatcher =
        is_handler && outer->charged->owner == OWNER_USER ? outer->charged : outer->dispatcher;
}

static void make_paths(struct charges *charges)
{
    for (size_t i = 0; i < charges->path_count; i++)
        make_path(charges, stacks_at(charges->stacks, i));
}

/* What goes on beneath one line of the user's. */
struct beneath {
    double library_ns, handlers_ns; /* CPU time */
    double outermost_ns;            /* of both, where no other handler is outside the line's */
    double rests;                   /* waits for something to do */
    bool leads_to_handlers, calls_object, is_link;
};

static bool is_call_of_object(const struct stack_frame *frame)
{
    return text_ends_with(frame->function, "__call__");
}

/* One of a chain of like functions, each of which calls the next. */
static bool is_link(const struct charges *charges, const struct call_path *path)
{
    const struct stack *caller = path->handler->caller;

    return line_of(charges, caller)->function == charges->lines[path->callee->number].function ||
           (is_call_of_object(path->callee) &&
            (is_call_of_object(caller->frame) || is_call_of_object(path->handler->frame)));
}

static void measure_own(const struct charges *charges, const struct charge *charge,
                        struct beneath *beneath)
{
    const struct call_path *path = charge->path;
    enum reason reason = charge->wait.reason;

    beneath->library_ns += (double)charge->ns;
    if (reason == REASON_POLL ||
        (reason == REASON_SOCKET && !reason_object(charge->wait.detail)[0]))
        beneath->rests += (double)charge->wait.count;
    if (path->handler && !path->is_importing) {
        beneath->is_link |= is_link(charges, path);
        beneath->calls_object |= is_call_of_object(path->callee);
    }
}

/* The line from which the charge's outermost handler has called a library, or NULL. */
static const struct line *outermost_caller(const struct call_path *path)
{
    const struct line *line = path->handler && path->callee ? path->charged : NULL;

    while (path->handler) {
        path = path->handler_caller;
        line = path->handler ? path->charged : line;
    }
    return line;
}

/* A server's loop waits for requests, and hands them to the user's code. Middleware is a link in a
 * chain; or it is all that a server calls, and goes on to the application. */
static bool passes_on(const struct beneath *beneath, double handlers_ns, double server_ns)
{
    if (beneath->rests >= SEVERAL_RESTS && beneath->handlers_ns > beneath->library_ns / 20)
        return true;
    return beneath->is_link || ((beneath->leads_to_handlers || beneath->calls_object) &&
                                beneath->outermost_ns > NEARLY_ALL * handlers_ns &&
                                server_ns > SOME_SERVING * handlers_ns);
}

static bool find_passing_lines(struct charges *charges)
{
    struct beneath *beneath = memory_alloc(charges->line_count, sizeof(*beneath));
    double handlers_ns = 0, server_ns = 0;
    bool any = false;

    FOR_EACH_CHARGE (charges) {
        const struct call_path *path = charge->path;
        const struct line *outermost = outermost_caller(path);
        double ns = (double)charge->ns;

        if (!charge->ns && !charge->wait.ns)
            continue;
        if (path->callee && !path->known && path->charged->owner == OWNER_USER)
            measure_own(charges, charge, &beneath[path->charged->frame->number]);
        if (path->dispatcher && !path->handler_caller->known) {
            beneath[path->dispatcher->frame->number].handlers_ns += ns;
            beneath[path->dispatcher->frame->number].leads_to_handlers = true;
        }
        if (outermost)
            beneath[outermost->frame->number].outermost_ns += ns;
        if (path->handler)
            handlers_ns += ns;
        else if (!path->is_importing && !path->is_startup && charge->leaf->owner != OWNER_USER)
            server_ns += ns;
    }
    FOR_EACH_LINE (charges) {
        line->passes_on = passes_on(&beneath[line->frame->number], handlers_ns, server_ns);
        any |= line->passes_on;
    }
    free(beneath);
    return any;
}

void blame_assign(struct charges *charges)
{
    make_paths(charges);
    if (find_passing_lines(charges))
        make_paths(charges);
}
