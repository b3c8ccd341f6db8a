#include "ndb/query/cycles.h"

#include "ndb/query/channels.h"

enum { TRIM_AFTER = 1024 };

struct channel {
	struct ndb_channel name;
	struct ndb_run latest; /* the last frame that was taken into a cycle */
	bool open;             /* that cycle may yet be completed */
	size_t first_place;    /* in the queue, of its first frame, counting those dropped */
};

struct waiting {
	struct ndb_frame frame;
	struct channel *channel;
	bool kept;
};

static struct waiting *
queue_of(const struct ndb_cycles *cycles)
{
	return BUFFER_ITEMS(&cycles->queue, struct waiting);
}

static size_t
length_of(const struct ndb_cycles *cycles)
{
	return BUFFER_COUNT(&cycles->queue, struct waiting);
}

static bool
comes(const struct ndb_run *frame, const struct ndb_run *earlier, int64_t steps)
{
	const struct ndb_run due = ndb_run_frame(earlier, steps);

	return ndb_frames_agree(&due, frame, ndb_half_period(frame) - 1);
}

static int
admit(struct ndb_cycles *cycles, const struct ndb_frame *frame, struct error *err)
{
	const struct ndb_run *alone = &frame->alone;
	struct channel *channel =
		ndb_channel_of(&cycles->channels, ndb_channel_name(frame), sizeof *channel, err);

	if (channel == NULL)
		return -1;
	const bool repeat = channel->latest.count > 0 && comes(alone, &channel->latest, 0);
	const bool begins = alone->bands > 0 && alone->band == 0 && alone->pol == 0;
	if (repeat || !(begins || (channel->open && comes(alone, &channel->latest, 1)))) {
		cycles->left_out++;
		return 0;
	}
	if (begins)
		channel->first_place = cycles->dropped + length_of(cycles);
	channel->latest = *alone;
	channel->open = alone->band < alone->bands - 1 || alone->pol < alone->pols - 1;
	buffer_append(&cycles->queue, &(struct waiting){*frame, channel, false},
	              sizeof(struct waiting));
	if (!channel->open)
		for (size_t i = channel->first_place - cycles->dropped; i < length_of(cycles); i++)
			queue_of(cycles)[i].kept |= queue_of(cycles)[i].channel == channel;
	return buffer_check(&cycles->queue, err);
}

/* Whether the cycle of the frame at the head may yet be completed. */
static bool
head_must_wait(const struct ndb_cycles *cycles)
{
	const struct waiting *head = queue_of(cycles) + cycles->head;
	struct channel *channel = head->channel;

	if (cycles->now - ndb_half_period(&channel->latest) >= ndb_run_time(&channel->latest, 1))
		channel->open = false;
	return !head->kept && channel->open &&
	       channel->first_place <= cycles->dropped + cycles->head;
}

static void
trim(struct ndb_cycles *cycles)
{
	const size_t rest = length_of(cycles) - cycles->head;

	if (cycles->head < TRIM_AFTER + rest)
		return;
	memmove(queue_of(cycles), queue_of(cycles) + cycles->head, rest * sizeof(struct waiting));
	cycles->queue.size = rest * sizeof(struct waiting);
	cycles->dropped += cycles->head;
	cycles->head = 0;
}

int
ndb_cycles_next(struct ndb_cycles *cycles, struct ndb_cursor *cursor, struct ndb_frame *frame,
                struct error *err)
{
	for (;;) {
		while (cycles->head < length_of(cycles) && !head_must_wait(cycles)) {
			const struct waiting *head = queue_of(cycles) + cycles->head++;

			if (head->kept) {
				*frame = head->frame;
				return 1;
			}
			cycles->left_out++;
		}
		if (cycles->now == INT64_MAX)
			return 0;
		trim(cycles);
		const int status = ndb_cursor_next(cursor, frame, err);
		if (status < 0 || (status > 0 && admit(cycles, frame, err) < 0))
			return -1;
		cycles->now = status > 0 ? frame->alone.start : INT64_MAX;
	}
}

void
ndb_cycles_free(struct ndb_cycles *cycles)
{
	buffer_free(&cycles->queue);
	ndb_channels_free(&cycles->channels);
	*cycles = (struct ndb_cycles){.left_out = cycles->left_out};
}
