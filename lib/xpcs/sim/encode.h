/* A simulated frame as the bytes of a detector file.  Values are 16 bits wide. */
#ifndef SLUICE_XPCS_SIM_ENCODE_H
#define SLUICE_XPCS_SIM_ENCODE_H

#include "base/buffer.h"
#include "xpcs/sim/frame.h"

enum sim_format {
	SIM_IMM,
	SIM_IMM_RAW,
	SIM_RIGAKU,
	SIM_HDF5, /* this and those below give one chunk of a data set */
	SIM_HDF5_DEFLATE,
	SIM_EIGER
};

enum { SIM_RIGAKU_ROWS = 512, SIM_RIGAKU_COLS = 1024, SIM_RIGAKU_FRAMES = 1 << 24 };
enum { SIM_DEFLATE_LEVEL = 1 };

struct sim_camera {
	enum sim_format format;
	uint32_t rows;
	uint32_t cols;
	double period; /* s */
};

/* Replace the content of `bytes`.  `scratch` may be kept between calls. */
MUST_CHECK int xpcs_sim_encode(const struct sim_camera *camera, const struct sim_frame *frame,
                               struct buffer *bytes, struct buffer *scratch, struct error *err);

#endif
