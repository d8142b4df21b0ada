#include "explain/call_advice.h"

#include <fnmatch.h>
#include <string.h>

#include "base/array.h"

#define BY_COLUMNS "Compute with whole columns, or loop over itertuples()."

const struct known_function call_advice_functions[] = {
    {"*/re/_compiler.py", "compile",
     .advice = "Compile each pattern once, and keep it: re's own cache holds only 512."},
    {"*/copy.py", "deepcopy", .advice = "Copy only the parts that will change."},
    {"*/logging/__init__.py", "*", .advice = "Log less here, or at a level that is switched off."},
    {"*/_strptime.py", "_strptime*",
     .advice = "If the dates are in ISO form, use fromisoformat()."},
    {"*/inspect.py", "stack",
     .advice = "This reads source files for every frame. Use sys._getframe()."},
    {"*/json/__init__.py", "dump",
     .advice = "json.dump() encodes in Python. Write what json.dumps() gives."},
    {"*/pandas/core/frame.py", "*iterrows",
     .advice = "This makes a Series of each row. " BY_COLUMNS},
    {"*/pandas/core/apply.py", "*apply_series_generator",
     .advice = "This makes a Series of each row, and calls your function on it. " BY_COLUMNS,
     .owns_handlers = true},
    {"*/pandas/core/indexing.py", "*__[gs]etitem__",
     .advice = "If this takes one row or value at a time, compute with whole columns."},
    {"*/pandas/core/reshape/concat.py", "concat",
     .advice =
         "Each call copies every row. In a loop, gather the pieces in a list, and concat once."},
    {"*/yaml/composer.py", "*",
     .advice = "This is PyYAML's parser in Python. Give yaml.load() Loader=yaml.CSafeLoader, "
               "which a PyYAML built with libyaml has."},
    {"*/yaml/serializer.py", "*",
     .advice = "This is PyYAML's emitter in Python. Give yaml.dump() Dumper=yaml.CSafeDumper, "
               "which a PyYAML built with libyaml has."},
    {"*/jinja2/environment.py", "*compile",
     .advice = "This compiles a template. Do that once, and keep it."},
    {"*/django/db/models/query.py", "QuerySet.get", .is_query = true},
    {"*/django/db/models/fields/related_descriptors.py", "*OneDescriptor.__get__",
     .is_query = true},
    {"*/sqlalchemy/engine/base.py", "Connection.execute", .is_query = true},
    {"*/sqlalchemy/orm/session.py", "Session.get", .is_query = true},
    {0},
};

const char *call_advice_of(const char *name)
{
    static const char *const searches = "If this searches a list, keep a set or a dict for it.";
    static const char *const shifts = "If this is at the front of a long list, use a deque.";
    const struct {
        const char *name, *advice;
    } calls[] = {
        {"CONTAINS_OP", searches},
        {"list.index", searches},
        {"list.remove", searches},
        {"list.count", "Count all the items in one pass, with collections.Counter."},
        {"list.pop", shifts},
        {"list.insert", shifts},
        {"BINARY_OP_ADD_UNICODE", "If this grows a long string, gather the parts, and join once."},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(calls); i++) {
        if (strcmp(calls[i].name, name) == 0)
            return calls[i].advice;
    }
    return NULL;
}

/* Every driver has these, by PEP 249. */
bool call_advice_is_query(const char *name)
{
    return fnmatch("*[Cc]ursor.execute", name, 0) == 0 ||
           fnmatch("*[Cc]onnection.execute", name, 0) == 0;
}
