/* vmtally preload: has every process of an installation or a venv start with a dormant agent. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <vmtally/wakeup.h>

#include "agent/check.h"
#include "agent/files.h"
#include "base/array.h"
#include "cli/options.h"
#include "commands/commands.h"
#include "elf/binary.h"

#define MODULE "_vmtally_preload"
#define HOOK "vmtally-preload"
#define START_FILES_FROM 15 /* PEP 829, which deprecates code in .pth files */

/* It marks the other files as ours, and the hook calls it. Programs must start as before if
 * vmtally is uninstalled, or if one of them cannot load the library. */
static const char module[] = "\"\"\"Written by `vmtally preload`; --remove takes it away.\"\"\"\n"
                             "def load():\n"
                             "    try:\n"
                             "        import vmtally\n"
                             "    except Exception:\n"
                             "        pass\n";
static const char path_file[] = "import " MODULE "; " MODULE ".load()\n";
/* To read this, 3.15 imports pkgutil and re at every start. */
static const char start_file[] = MODULE ":load\n";

/* Each is run by the interpreter itself. */
static const char find_site[] = "import os, site\n"
                                "os.write(1, os.fsencode(site.getsitepackages()[0]))";
static const char try_library[] = "import os\n"
                                  "try: import vmtally\n"
                                  "except Exception as error: os.write(1, os.fsencode(str(error)))";
static const char compile_module[] = "import py_compile, " MODULE " as m\n"
                                     "py_compile.compile(m.__file__)";

struct preload_options {
    const char *python;
    bool remove;
};

static const struct argp_option option_list[] = {
    {"remove", 'r', NULL, 0, "undo it", 0},
    {0},
};

static const char help[] =
    "Make every process of a stock CPython or a venv start with vmtally's agent, dormant."
    "\vThen -p, -a and --cgroup can count those processes. It runs PYTHON, and adds three files "
    "to its site-packages.\n\n"
    "Examples:\n"
    "  vmtally preload venv/bin/python\n"
    "  vmtally preload --remove venv/bin/python";

static error_t parse(int key, char *argument, struct argp_state *state)
{
    struct preload_options *options = state->input;

    if (key == ARGP_KEY_NO_ARGS || (key == ARGP_KEY_ARG && options->python))
        options_refuse("preload takes one PYTHON, such as venv/bin/python");
    if (key == 'r')
        options->remove = true;
    else if (key == ARGP_KEY_ARG)
        options->python = argument;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

/* `output` gets what it prints. */
static int run_python(const char *python, const char *program, char output[PATH_MAX])
{
    char *const words[] = {(char *)python, "-IBc", (char *)program, NULL};
    posix_spawn_file_actions_t actions;
    ssize_t size = 0, got;
    int ends[2], status = 0, err;
    pid_t pid;

    if (pipe2(ends, O_CLOEXEC))
        return -errno;
    signal(SIGCHLD, SIG_DFL);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    err = posix_spawnp(&pid, python, &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    while (!err && (got = read(ends[0], output + size, (size_t)(PATH_MAX - 1 - size))) > 0)
        size += got;
    output[size] = '\0';
    close(ends[0]);
    if (!err && (waitpid(pid, &status, 0) < 0 || status))
        err = ENOEXEC;
    return -err;
}

static int identify(const char *program, struct python *python)
{
    char name[PYTHON_NAME_SIZE];
    int err = identify_program(program, python);

    if (err == -ENOEXEC)
        return message_error(err,
                             "%s is not CPython; name the interpreter itself, as `python -c "
                             "'import sys; print(sys.executable)'` prints it",
                             program);
    if (err)
        return message_error(err, "%s %s", program, binary_strerror(err));
    if (!python->patched && !python_takes_agent(python))
        return message_error(-ENOTSUP, "%s (%s) " VMT_AGENT_UNFIT, program,
                             python_name(python, name));
    return 0;
}

/* With a link, all installations share one file, which -a knows from the start. A copy is for
 * when some user of the installation could not read ours, or another could replace it. */
static int place_library(int site, const struct stat *status)
{
    char library[PATH_MAX];
    int err = files_library(library);

    if (err)
        return err;
    if (!files_are_safe(library, status->st_uid, true))
        return files_copy_library(site, true);
    if (unlinkat(site, VMT_AGENT_FILE, 0) && errno != ENOENT)
        return -errno;
    return symlinkat(library, site, VMT_AGENT_FILE) ? -errno : 0;
}

/* It is a link if the library is, so that an upgrade renews both. */
static int place_path_file(int site)
{
    char folder[PATH_MAX], ours[PATH_MAX + sizeof(HOOK ".pth")];

    if (files_folder(folder) || readlinkat(site, VMT_AGENT_FILE, ours, sizeof(ours)) < 0)
        return files_write(site, HOOK ".pth", path_file, strlen(path_file), true);
    snprintf(ours, sizeof(ours), "%s/" HOOK ".pth", folder);
    if (unlinkat(site, HOOK ".pth", 0) && errno != ENOENT)
        return -errno;
    return symlinkat(ours, site, HOOK ".pth") ? -errno : 0;
}

/* The hook comes last and goes first, so a process that starts meanwhile finds all or nothing.
 * -ELIBACC, and perhaps `why`, if this Python cannot load the library. */
static int install(int site, const char *program, const struct python *python, char why[PATH_MAX])
{
    struct stat status;
    int err = fstat(site, &status) ? -errno : 0;

    if (!err && faccessat(site, MODULE ".py", F_OK, 0) &&
        !faccessat(site, VMT_AGENT_FILE, F_OK, AT_SYMLINK_NOFOLLOW))
        err = -EEXIST;
    if (!err)
        err = files_write(site, MODULE ".py", module, strlen(module), true);
    if (!err)
        err = place_library(site, &status);
    if (!err && (run_python(program, try_library, why) || *why))
        err = -ELIBACC;
    if (err || python_minor(python) < START_FILES_FROM)
        return err ? err : place_path_file(site);
    return files_write(site, HOOK ".start", start_file, strlen(start_file), true);
}

static int uninstall(int site, const struct python *python)
{
    char compiled[64];
    const char *const names[] = {HOOK ".pth", HOOK ".start", VMT_AGENT_FILE, compiled,
                                 MODULE ".py"};

    if (faccessat(site, MODULE ".py", F_OK, 0))
        return -ENODATA;
    snprintf(compiled, sizeof(compiled), "__pycache__/" MODULE ".cpython-3%u.pyc",
             python_minor(python));
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        if (unlinkat(site, names[i], 0) && errno != ENOENT)
            return -errno;
    }
    unlinkat(site, "__pycache__", AT_REMOVEDIR);
    return 0;
}

static int conclude(const struct preload_options *options, const char *site, int error)
{
    char unused[PATH_MAX];

    if (error == -EEXIST)
        return message_error(error,
                             "%s has a " VMT_AGENT_FILE " that preload did not put there; "
                             "remove it first",
                             site);
    if (error && error != -ENODATA)
        return message_error(error, "cannot change %s: %s; run this as its owner, or on a venv",
                             site, strerror(-error));
    if (error) {
        message_note("%s has no preloaded agent", site);
    } else if (options->remove) {
        message_note("removed the agent from %s", site);
    } else {
        /* Its users may be unable to, and would then compile it at every start. */
        run_python(options->python, compile_module, unused);
        message_note("added the agent to %s; processes that start from now on can be counted",
                     site);
    }
    return 0;
}

static int preload(const struct preload_options *options)
{
    char path[PATH_MAX] = "", why[PATH_MAX] = "";
    struct python python = {0};
    int err = identify(options->python, &python), site;

    if (err)
        return err;
    if (python.patched) {
        message_note("%s is the patched VM, which needs no agent", options->python);
        return 0;
    }
    if (!options->remove && files_library(path))
        return message_error(-ENOENT, "%s " NO_AGENT, options->python);
    umask(022);
    err = run_python(options->python, find_site, path);
    if (err || path[0] != '/')
        return message_error(-ENOEXEC,
                             "%s did not say where its site-packages is; check that it "
                             "runs",
                             options->python);
    if (!options->remove)
        mkdir(path, 0755);
    site = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (site < 0)
        return conclude(options, path, options->remove && errno == ENOENT ? -ENODATA : -errno);
    err = options->remove ? uninstall(site, &python) : install(site, options->python, &python, why);
    if (err == -ELIBACC)
        uninstall(site, &python);
    close(site);
    if (err == -ELIBACC)
        return message_error(err,
                             "%s cannot load vmtally's agent (%s); it needs a Python on glibc, "
                             "no older than the one that vmtally was built with",
                             options->python, *why ? why : "it crashed");
    return conclude(options, path, err);
}

int preload_main(int argc, char **argv)
{
    static const struct argp argp = {option_list, parse, "PYTHON", .doc = help};
    struct preload_options options = {0};

    options_parse(&argp, argc, argv, 0, &options);
    return preload(&options) ? STATUS_FAILED : STATUS_OK;
}
