/* Standard error and signals, as cli.c sets them up. */
#ifndef SLUICE_CONSOLE_H
#define SLUICE_CONSOLE_H

/* Show the library's reports under this name, and clean up when a signal ends the program. */
void console_start(const char *program);

/* Drop notes and progress from now on. */
void console_quieten(void);

/* One line, after the program's name. */
void console_say(const char *text);

#endif
