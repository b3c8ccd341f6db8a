/*
 * What NeXus files say about the experiment: the small data sets under /entry/sample and
 * /entry/instrument.  They travel to the result file as facts of the stream; see xpcs(5).
 */
#ifndef SLUICE_XPCS_EXPERIMENT_H
#define SLUICE_XPCS_EXPERIMENT_H

#include "image/formats/hdf5.h"
#include "kv/header.h"

/* Where APS files state the times of the detector. */
#define XPCS_APS_PERIOD "/entry/instrument/detector_1/frame_time"
#define XPCS_APS_EXPOSURE "/entry/instrument/detector_1/count_time"

/* The facts that hold those in seconds, and /entry/start_time.  They serve if the frames give none.
 */
#define XPCS_STATED_PERIOD "xpcs.stated.period_s"
#define XPCS_STATED_EXPOSURE "xpcs.stated.exposure_s"
#define XPCS_STATED_START "xpcs.stated.start_time"

/* Add a file's data sets to the facts.  Those that the facts already have are kept. */
MUST_CHECK int xpcs_experiment_read(hid_t file, struct kv_header *facts, struct error *err);

/* The same for /entry/sample alone. */
MUST_CHECK int xpcs_experiment_read_sample(hid_t file, struct kv_header *facts, struct error *err);

/* What the text of such a fact says, as pointers into it. */
struct xpcs_entry {
	const char *path;
	int path_size;
	const char *text; /* NULL unless it is one */
	double mean;      /* of its finite numbers, or NaN */
};

struct xpcs_entry xpcs_experiment_entry(const char *fact);

/* Add those of a run: first any NAME_metadata.hdf beside it, and then the file of its frames. */
MUST_CHECK int xpcs_experiment_of_run(const char *run, struct kv_header *facts, struct error *err);

/* Put what one file says in place of what the facts have. */
MUST_CHECK int xpcs_experiment_replace(const char *path, struct kv_header *facts,
                                       struct error *err);

/* Add them to a file.  A number that the file already has is kept, unless it is NaN. */
MUST_CHECK int xpcs_experiment_write(const struct kv_header *facts, hid_t file, struct error *err);

#endif
