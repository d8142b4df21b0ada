/* Preloaded, it holds up each read of another process while the file $GATE exists: it writes a
 * line to stdout, and waits for a byte on stdin. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t process_vm_readv(pid_t pid, const void *local, size_t locals, const void *remote,
                         size_t remotes, unsigned long flags);

ssize_t process_vm_readv(pid_t pid, const void *local, size_t locals, const void *remote,
                         size_t remotes, unsigned long flags)
{
    const char *gate = getenv("GATE");
    char byte = '\n';

    if (gate && !access(gate, F_OK) &&
        (write(STDOUT_FILENO, &byte, 1) != 1 || read(STDIN_FILENO, &byte, 1) != 1))
        abort();
    return syscall(SYS_process_vm_readv, pid, local, locals, remote, remotes, flags);
}
