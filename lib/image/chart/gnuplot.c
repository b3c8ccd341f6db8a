#include "image/chart/gnuplot.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wchar.h>

#include "base/io.h"
#include "base/scratch.h"

enum { LABEL_BYTES_MAX = 300, COMPLAINT_BYTES = 300, STANDARD_FILES = 3 };

static void
append_label(struct buffer *script, const char *text, bool is_format)
{
	for (size_t at = 0, size; text[at] != '\0' && at < LABEL_BYTES_MAX; at += size) {
		mbstate_t state = {0};
		wchar_t letter;

		size = mbrtowc(&letter, text + at, strnlen(text + at, 4), &state);
		if (size > 4 || letter == 0xfffe || letter == 0xffff || letter > 0x10ffff) {
			size = 1;
			buffer_char(script, '?');
		} else if (letter < ' ' || (letter >= 0x7f && letter < 0xa0)) {
			buffer_char(script, ' ');
		} else if (letter == '\'') {
			/* Doubling is not enough: gnuplot 5.4 ends the string at four in a row. */
			buffer_text(script, "\u2019");
		} else if (letter == '>' && at >= 2 && strncmp(text + at - 2, "]]", 2) == 0) {
			/* XML forbids ]]> in text, and gnuplot does not escape it: part it unseen.
			 */
			buffer_text(script, "\u2060>");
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

size_t
gnuplot_letters(const char *text, size_t size)
{
	size_t letters = 0;

	for (size_t i = 0; i < size && i < LABEL_BYTES_MAX; i++)
		letters += (text[i] & 0xc0) != 0x80;
	return letters;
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
spawn(const int files[STANDARD_FILES], pid_t *child, struct error *err)
{
	char program[] = "gnuplot", no_startup_files[] = "--default-settings";
	char *const arguments[] = {program, no_startup_files, NULL};
	posix_spawn_file_actions_t actions;

	posix_spawn_file_actions_init(&actions);
	for (int i = 0; i < STANDARD_FILES; i++)
		posix_spawn_file_actions_adddup2(&actions, files[i], i);
	errno = posix_spawnp(child, program, &actions, NULL, arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (errno != 0)
		return error_system(
			err, "charts need gnuplot (package gnuplot-nox), which did not start");
	return 0;
}

/* gnuplot ignores a failed write, so the drawing comes back through a pipe and we write it. */
static int
draw(int script_fd, int complaint_fd, struct output *out, struct error *err)
{
	int drawing[2], ending = 0;
	pid_t child;
	char first;

	if (pipe2(drawing, O_CLOEXEC) < 0)
		return error_system(err, "gnuplot");
	const int started = spawn((const int[]){script_fd, drawing[1], complaint_fd}, &child, err);
	close(drawing[1]);
	const ssize_t got = started < 0 ? -1 : io_read(drawing[0], &first, 1, "gnuplot", err);
	const int status = got < 0 || output_write(out, &first, (size_t)got, err) < 0
	                           ? -1
	                           : output_copy(out, drawing[0], "gnuplot", err);
	close(drawing[0]);
	while (started == 0 && waitpid(child, &ending, 0) < 0)
		if (errno != EINTR)
			return error_system(err, "gnuplot");
	if (status < 0)
		return -1;
	if (ending != 0)
		return fail_with_complaint(complaint_fd, err);
	return got > 0 ? 0 : error_set(err, "gnuplot drew nothing");
}

/* gnuplot never sees a user's path. */
int
gnuplot_run(const struct buffer *script, struct output *out, struct error *err)
{
	struct scratch input = {0}, complaint = {0};
	int status = scratch_append(&input, script->data, script->size, err) < 0
	                     ? -1
	                     : scratch_open(&complaint, err);

	if (status == 0) {
		lseek(input.fd, 0, SEEK_SET);
		status = draw(input.fd, complaint.fd, out, err);
	}
	scratch_close(&input);
	scratch_close(&complaint);
	return status;
}
