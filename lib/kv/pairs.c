#include "kv/pairs.h"

#include <inttypes.h>

static int
start_lines(struct kv_either *input, struct error *err)
{
	struct input *in = &input->in;
	const ssize_t seen = input_want(in, sizeof BYTE_ORDER_MARK, err);

	input->line_number = 0;
	if (seen < 0)
		return -1;
	if (seen == 0 && !input->allows_empty)
		return error_set(err, "%s: is empty; the program writing it may have failed",
		                 in->name);
	if (seen >= 3 && memcmp(input_bytes(in), BYTE_ORDER_MARK, 3) == 0)
		input_consume(in, 3);
	return 0;
}

static int
open_either(struct kv_either *input, struct paths paths, bool allows_empty, struct error *err)
{
	*input = (struct kv_either){.paths = paths, .next_path = 1, .allows_empty = allows_empty};
	const int stream = input_open(&input->in, paths.names[0], err) < 0
	                           ? -1
	                           : kv_is_stream(&input->in, err);

	if (stream > 0)
		input->stream = kv_open_peeked(&input->in, paths, err);
	if (stream > 0 ? input->stream != NULL : stream == 0 && start_lines(input, err) == 0)
		return 0;
	input_close(&input->in);
	return -1;
}

int
kv_either_open(struct kv_either *input, struct paths paths, struct error *err)
{
	return open_either(input, paths, false, err);
}

int
kv_either_open_trusting(struct kv_either *input, struct paths paths, struct error *err)
{
	return open_either(input, paths, true, err);
}

void
kv_either_close(struct kv_either *input)
{
	kv_close(input->stream);
	input_close(&input->in);
}

/* Why a line cannot be a pair, or NULL. */
static const char *
fault_of(struct line line)
{
	static const char stream_mark[] = "#kv.version=";

	if (memchr(line.text, '\0', line.size) != NULL ||
	    (line.size == 4 && memcmp(line.text, "\211SKV", 4) == 0))
		return "holds binary data; give plain UTF-8 or ASCII lines, or streams, but not "
		       "both";
	if (memchr(line.text, '\r', line.size) != NULL)
		return "holds a carriage return; if that is the line end, convert it with tr '\\r' "
		       "'\\n'";
	if (line.size >= strlen(stream_mark) &&
	    memcmp(line.text, stream_mark, strlen(stream_mark)) == 0)
		return "belongs to a stream, but plain lines came first; keep a stream's # lines "
		       "in front";
	return NULL;
}

static bool
is_blank(struct line line)
{
	for (size_t i = 0; i < line.size; i++)
		if (line.text[i] != ' ' && line.text[i] != '\t')
			return false;
	return true;
}

static struct sorter_item
pair_of(struct line line)
{
	const char *tab = memchr(line.text, '\t', line.size);
	struct sorter_item pair = {0, line.text, line.size,
	                           tab != NULL ? (size_t)(tab - line.text) : line.size};

	for (size_t i = 0; i < sizeof pair.rank; i++)
		pair.rank =
			pair.rank << 8 | (i < pair.name_size ? (unsigned char)line.text[i] : 0U);
	return pair;
}

int
kv_next_pair(struct kv_either *input, struct sorter_item *pair, struct error *err)
{
	struct line line = {0};

	while (is_blank(line)) {
		const int status = input_line(&input->in, KV_PAYLOAD_MAX, &line, err);

		input->line_number++;
		if (status < 0 || (status == 0 && input->next_path == input->paths.count))
			return status;
		if (status > 0)
			continue;
		line.size = 0;
		input_close(&input->in);
		if (input_open(&input->in, input->paths.names[input->next_path++], err) < 0 ||
		    start_lines(input, err) < 0)
			return -1;
	}
	const char *fault = fault_of(line);
	if (fault != NULL)
		return error_set(err, "%s: line %" PRIu64 ": %s", input->in.name,
		                 input->line_number, fault);
	*pair = pair_of(line);
	return 1;
}
