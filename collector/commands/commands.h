/* The commands. argv[0] is the command's name; the result is the exit status. */
#ifndef COMMANDS_COMMANDS_H
#define COMMANDS_COMMANDS_H

int dump_main(int argc, char **argv);
int explain_main(int argc, char **argv);
int stat_main(int argc, char **argv);
int trace_main(int argc, char **argv);
int top_main(int argc, char **argv);
int report_main(int argc, char **argv);
int diff_main(int argc, char **argv);
int list_main(int argc, char **argv);
int doctor_main(int argc, char **argv);
int preload_main(int argc, char **argv);
int wake_main(int argc, char **argv);

#endif
