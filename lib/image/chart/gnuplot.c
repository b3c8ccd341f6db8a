#include "image/chart/gnuplot.h"

#include <errno.h>
#include <locale.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wchar.h>

#include "base/io.h"

enum { LABEL_BYTES_MAX = 300, COMPLAINT_BYTES = 300, STANDARD_FILES = 3 };

static const char SCRATCH[] = "scratch file";

static void
append_label(struct buffer *script, const char *text, bool is_format)
{
	for (size_t at = 0, size; text[at] != '\0' && at < LABEL_BYTES_MAX; at += size) {
		mbstate_t state = {0};
		wchar_t letter;

		size = mbrtowc(&letter, text + at, strnlen(text + at, 4), &state);
		if (size > 4) {
			size = 1;
			buffer_char(script, '?');
		} else if (letter < ' ' || (letter >= 0x7f && letter < 0xa0)) {
			buffer_char(script, ' ');
		} else if (letter == '\'') {
			/* Doubling is not enough: gnuplot 5.4 ends the string at four in a row. */
			buffer_text(script, "\u2019");
		} else {
			buffer_append(script, text + at, size);
			if (letter == '%' && is_format)
				buffer_char(script, '%');
		}
	}
}

void
gnuplot_quote(struct buffer *script, const char *text, bool is_format)
{
	const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
	const locale_t before = uselocale(utf8);

	buffer_char(script, '\'');
	append_label(script, text, is_format);
	buffer_char(script, '\'');
	uselocale(before);
	if (utf8 != (locale_t)0)
		freelocale(utf8);
}

/* The end of what gnuplot wrote to its standard error, on one line. */
static int
fail_with_complaint(int fd, struct error *err)
{
	char text[COMPLAINT_BYTES + 1] = "";
	const int64_t size = io_size(fd);
	const int64_t start = size > COMPLAINT_BYTES ? size - COMPLAINT_BYTES : 0;
	ssize_t got = pread(fd, text, COMPLAINT_BYTES, start);

	while (got > 0 && text[got - 1] == '\n')
		text[--got] = '\0';
	const char *line = strrchr(text, '\n');
	line = line == NULL ? text : line + 1;
	return error_set(err, "gnuplot failed: %s", line + strspn(line, " "));
}

static int
spawn_and_wait(const int files[STANDARD_FILES], struct error *err)
{
	char program[] = "gnuplot", no_startup_files[] = "--default-settings";
	char *const arguments[] = {program, no_startup_files, NULL};
	posix_spawn_file_actions_t actions;
	pid_t child;
	int status;

	posix_spawn_file_actions_init(&actions);
	for (int i = 0; i < STANDARD_FILES; i++)
		posix_spawn_file_actions_adddup2(&actions, files[i], i);
	errno = posix_spawnp(&child, program, &actions, NULL, arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (errno != 0)
		return error_system(
			err, "charts need gnuplot (package gnuplot-nox), which did not start");
	while (waitpid(child, &status, 0) < 0)
		if (errno != EINTR)
			return error_system(err, "gnuplot");
	return status == 0 ? 0 : fail_with_complaint(files[STDERR_FILENO], err);
}

static int
copy_drawing(int fd, struct output *out, struct error *err)
{
	char bytes[1 << 16];
	ssize_t got;

	if (io_size(fd) <= 0)
		return error_set(err, "gnuplot drew nothing");
	lseek(fd, 0, SEEK_SET);
	while ((got = io_read(fd, bytes, sizeof bytes, SCRATCH, err)) > 0)
		if (output_write(out, bytes, (size_t)got, err) < 0)
			return -1;
	return (int)got;
}

/* All three standard files are nameless scratch files: gnuplot never sees a user's path. */
int
gnuplot_run(const struct buffer *script, struct output *out, struct error *err)
{
	int files[STANDARD_FILES];
	int opened = 0, status = -1;

	while (opened < STANDARD_FILES && (files[opened] = io_scratch(err)) >= 0)
		opened++;
	if (opened == STANDARD_FILES &&
	    io_write(files[STDIN_FILENO], script->data, script->size, SCRATCH, err) >= 0) {
		lseek(files[STDIN_FILENO], 0, SEEK_SET);
		if (spawn_and_wait(files, err) >= 0)
			status = copy_drawing(files[STDOUT_FILENO], out, err);
	}
	while (opened > 0)
		close(files[--opened]);
	return status;
}
