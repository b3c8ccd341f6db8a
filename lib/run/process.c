#include "run/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/shell.h"

enum { WATCH_STEP_MS = 250, READ_BYTES = 4096 };

void
process_add(struct buffer *words, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	buffer_vprintf(words, format, args);
	va_end(args);
	buffer_char(words, '\0');
}

/* In the child.  If the program cannot start, errno goes down the `verdict` pipe. */
static void
become(const struct process *process, char **argv, int printed, int verdict)
{
	const struct buffer *settings = &process->settings;

	prctl(PR_SET_PDEATHSIG, SIGTERM);
	signal(SIGXFSZ, SIG_DFL);
	for (size_t at = 0; at < settings->size; at += strlen(settings->data + at) + 1)
		putenv(settings->data + at);
	const int empty = open("/dev/null", O_RDONLY | O_CLOEXEC);
	if (empty >= 0 && dup2(empty, STDIN_FILENO) >= 0 && dup2(printed, STDOUT_FILENO) >= 0 &&
	    (process->folder == NULL || chdir(process->folder) == 0))
		execvp(argv[0], argv);
	const int cause = errno;
	_exit(write(verdict, &cause, sizeof cause) < 0 ? 126 : 127);
}

static pid_t
start(const struct process *process, int printed, struct error *err)
{
	const struct buffer *words = &process->words;
	struct buffer argv = {0};
	int verdict[2], cause = 0;

	for (size_t at = 0; at < words->size; at += strlen(words->data + at) + 1)
		buffer_append(&argv, &(char *){words->data + at}, sizeof(char *));
	buffer_append(&argv, &(char *){NULL}, sizeof(char *));
	if (argv.failed || pipe2(verdict, O_CLOEXEC) < 0) {
		buffer_free(&argv);
		return error_system(err, "cannot run %s", words->data);
	}
	const pid_t child = fork();
	if (child == 0)
		become(process, BUFFER_ITEMS(&argv, char *), printed, verdict[1]);
	if (child < 0)
		cause = errno;
	close(verdict[1]);
	if (read(verdict[0], &cause, sizeof cause) > 0)
		waitpid(child, NULL, 0);
	close(verdict[0]);
	buffer_free(&argv);
	errno = cause;
	return cause != 0 ? error_system(err, "cannot run %s", words->data) : child;
}

/* Take in what arrives within `wait_ms`: 1 for something, 0 for nothing, -1 at the end. */
static int
listen_to(struct process *process, int fd, int wait_ms)
{
	char bytes[READ_BYTES];

	if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, wait_ms) <= 0)
		return 0;
	const ssize_t got = read(fd, bytes, sizeof bytes);
	if (got <= 0)
		return -1;
	buffer_append(&process->printed, bytes, (size_t)got);
	return 1;
}

/* The pipe may outlive the child, in a shared ssh connection, so its end is not waited for. */
static int
follow(struct process *process, pid_t child, int fd, struct error *err)
{
	pid_t ended = 0;
	int status = 0;

	while (ended == 0) {
		const bool open = listen_to(process, fd, WATCH_STEP_MS) >= 0;

		if (process->watch != NULL)
			process->watch(buffer_string(&process->printed), process->context);
		ended = waitpid(child, &status, open ? WNOHANG : 0);
	}
	if (ended < 0)
		return error_system(err, "%s", process->words.data);
	while (listen_to(process, fd, 0) > 0)
		continue;
	if (buffer_check(&process->printed, err) < 0)
		return -1;
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int
process_run(struct process *process, struct error *err)
{
	int printed[2];

	if (buffer_check(&process->words, err) < 0 || buffer_check(&process->settings, err) < 0)
		return -1;
	if (pipe2(printed, O_CLOEXEC) < 0)
		return error_system(err, "cannot run %s", process->words.data);
	signal(SIGCHLD, SIG_DFL); /* if it is ignored, statuses are lost */
	const pid_t child = start(process, printed[1], err);
	close(printed[1]);
	const int status = child < 0 ? -1 : follow(process, child, printed[0], err);
	close(printed[0]);
	return status;
}

static void
show_words(const struct buffer *words, struct buffer *text)
{
	for (size_t at = 0; at < words->size; at += strlen(words->data + at) + 1) {
		buffer_char(text, ' ');
		shell_quote(text, words->data + at);
	}
}

void
process_show(const struct process *process, struct buffer *text)
{
	buffer_text(text, "env");
	show_words(&process->settings, text);
	show_words(&process->words, text);
}

void
process_free(struct process *process)
{
	buffer_free(&process->words);
	buffer_free(&process->settings);
	buffer_free(&process->printed);
}
