#include "events/polling/sockets.h"

#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"

#define PRICE 25 /* a reading is paid for with so many times the time that it has taken */
#define SAVINGS_NS (2 * SECOND)
#define PLACES 1024
#define LISTENING 0x0A

struct peer {
    uint64_t inode; /* of our end */
    uint16_t file;
    uint16_t port;
    uint32_t address[4];
};

static struct {
    struct table {
        const char *protocol, *file;
        enum file_kind kind;
        struct peer *peers; /* by inode, as of the last reading */
        size_t count;
    } tables[4];
    uint64_t paid_until_ns;
    struct recent_peer {
        uint64_t place;
        struct peer peer;
    } recent[PLACES];
} sockets = {.tables = {{"TCP", "tcp", FILE_IPV4, NULL, 0},
                        {"TCPv6", "tcp6", FILE_IPV6, NULL, 0},
                        {"UDP", "udp", FILE_IPV4, NULL, 0},
                        {"UDPv6", "udp6", FILE_IPV6, NULL, 0}}};

static int compare_inodes(const void *a, const void *b)
{
    return COMPARE(((const struct peer *)a)->inode, ((const struct peer *)b)->inode);
}

/* "ADDRESS:PORT", in which the address is words as they lie in memory. Gives the port. */
static uint16_t parse_end(const char *text, uint32_t address[4])
{
    for (int i = 0; i < 4 && strcspn(text, ":") >= 8; i++, text += 8) {
        char word[9] = "";

        memcpy(word, text, 8);
        address[i] = (uint32_t)strtoul(word, NULL, 16);
    }
    return *text == ':' ? (uint16_t)strtoul(text + 1, NULL, 16) : 0;
}

/* The listeners come first, and a socket that has the port of one has been accepted. */
static void add_line(struct table *table, const char *line, bool is_listened_at[UINT16_MAX + 1])
{
    char own[48], other[48], state[8], inode[24];
    struct peer peer = {0};
    uint16_t own_port;

    if (sscanf(line, "%*s %47s %47s %7s %*s %*s %*s %*s %*s %23s", own, other, state, inode) != 4 ||
        !text_parse_count(inode, &peer.inode) || !peer.inode)
        return;
    own_port = parse_end(own, peer.address);
    peer.port = parse_end(other, peer.address);
    peer.file = peer.port ? table->kind : FILE_SOCKET;
    is_listened_at[own_port] |= strtol(state, NULL, 16) == LISTENING;
    if (is_listened_at[own_port])
        peer.port = 0;
    ARRAY_APPEND(table->peers, table->count, peer);
}

static void read_table(struct table *table, pid_t pid)
{
    const uint64_t now = clock_now(), before_ns = clock_own_cpu();
    bool is_listened_at[UINT16_MAX + 1] = {0};
    char path[64], line[512];
    FILE *file;

    snprintf(path, sizeof(path), "/proc/%d/net/%s", pid, table->file);
    if (sockets.paid_until_ns > now + SAVINGS_NS || !(file = fopen(path, "re")))
        return;
    free(table->peers);
    table->peers = NULL;
    table->count = 0;
    while (fgets(line, sizeof(line), file))
        add_line(table, line, is_listened_at);
    fclose(file);
    if (table->count)
        qsort(table->peers, table->count, sizeof(*table->peers), compare_inodes);
    sockets.paid_until_ns = MAX(sockets.paid_until_ns, now) + (clock_own_cpu() - before_ns) * PRICE;
}

static const struct peer *find_peer(const struct table *table, uint64_t inode)
{
    size_t index;

    return ARRAY_FIND(table->peers, table->count, &(struct peer){.inode = inode}, compare_inodes,
                      &index)
               ? &table->peers[index]
               : NULL;
}

static void describe_internet(struct wait_cause *cause, struct table *table, pid_t pid,
                              uint64_t inode, uint64_t place)
{
    struct recent_peer *recent = &sockets.recent[place % PLACES];
    const struct peer *peer;

    if (!find_peer(table, inode))
        read_table(table, pid);
    peer = find_peer(table, inode);
    if (peer)
        *recent = (struct recent_peer){place, *peer};
    else if (!place || recent->place != place)
        return;
    cause->file = recent->peer.file;
    cause->port = recent->peer.port;
    memcpy(cause->address, recent->peer.address, sizeof(cause->address));
}

/* /proc does not pair these sockets. Gives the peer's inode, or 0; and the name, if it has one. */
static uint32_t ask_about_unix(int kernel, uint32_t inode, struct path_names *name)
{
    const struct {
        struct nlmsghdr head;
        struct unix_diag_req body;
    } question = {{sizeof(question), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0},
                  {.sdiag_family = AF_UNIX,
                   .udiag_ino = inode,
                   .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER,
                   .udiag_cookie = {UINT32_MAX, UINT32_MAX}}};
    struct {
        struct nlmsghdr head;
        struct unix_diag_msg body;
        char parts[512];
    } answer = {0};
    uint32_t peer = 0;
    ssize_t size = send(kernel, &question, sizeof(question), 0) < 0
                       ? -1
                       : recv(kernel, &answer, sizeof(answer), MSG_DONTWAIT);

    size -= answer.parts - (char *)&answer;
    for (struct rtattr *part = (void *)answer.parts;
         answer.head.nlmsg_type == SOCK_DIAG_BY_FAMILY && RTA_OK(part, size);
         part = RTA_NEXT(part, size)) {
        if (part->rta_type == UNIX_DIAG_PEER)
            memcpy(&peer, RTA_DATA(part), sizeof(peer));
        if (part->rta_type == UNIX_DIAG_NAME) {
            name->size = (uint32_t)RTA_PAYLOAD(part);
            memcpy(name->names, RTA_DATA(part), name->size);
        }
    }
    return peer;
}

/* Of the two ends, only the listener's has a name. */
static void describe_unix(struct wait_cause *cause, uint64_t inode)
{
    int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    uint32_t peer;

    if (kernel < 0)
        return;
    peer = ask_about_unix(kernel, (uint32_t)inode, &cause->path);
    if (peer)
        ask_about_unix(kernel, peer, &cause->path);
    if (peer && cause->path.size)
        cause->file = FILE_UNIX;
    close(kernel);
}

void sockets_describe(struct wait_cause *cause, pid_t pid, const char *link, uint64_t inode,
                      uint64_t place)
{
    char protocol[32] = "";

    cause->file = FILE_SOCKET;
    getxattr(link, "system.sockprotoname", protocol, sizeof(protocol) - 1);
    if (text_starts_with(protocol, "UNIX"))
        describe_unix(cause, inode);
    for (size_t i = 0; i < ARRAY_LENGTH(sockets.tables); i++) {
        if (strcmp(protocol, sockets.tables[i].protocol) == 0)
            describe_internet(cause, &sockets.tables[i], pid, inode, place);
    }
}
