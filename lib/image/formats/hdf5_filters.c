#include "image/formats/hdf5_filters.h"

#include <endian.h>
#include <limits.h>
#include <lz4.h>
#include <lzf.h>
#include <zlib.h>
#include <zstd.h>

#ifdef HAVE_BLOSC
#include <blosc.h>
#endif

enum { FRAMING_BYTES = 12, DEFAULT_BLOCK_BYTES = 8192, CHUNK_BYTES_MAX = INT_MAX };

/* Undo a filter, to exactly `raw_size` bytes; false if the chunk is damaged. */
typedef bool decoder(const struct filter *filter, const char *chunk, size_t size, char *raw,
                     size_t raw_size);

static int
damaged(const char *filter, struct error *err)
{
	return error_set(err, "a chunk's %s data are damaged", filter);
}

static size_t
big_endian_32(const char *bytes)
{
	uint32_t value;

	memcpy(&value, bytes, sizeof value);
	return be32toh(value);
}

static uint64_t
framed_size(const char *chunk, size_t size)
{
	return size < FRAMING_BYTES
	               ? 0
	               : (uint64_t)big_endian_32(chunk) << 32 | big_endian_32(chunk + 4);
}

/* Step over a block's length, which is returned; 0 if the block does not fit. */
static size_t
take_length(const char **at, const char *end)
{
	if (end - *at < 4)
		return 0;
	const size_t length = big_endian_32(*at);
	*at += 4;
	return length <= (size_t)(end - *at) && length <= INT_MAX ? length : 0;
}

int
hdf5_bitshuffle_start(struct bitshuffle *walk, const struct filter *filter, const char *chunk,
                      size_t size, size_t raw_size, struct error *err)
{
	const size_t element = filter->element_size;
	const bool framed = filter->codec != BITSHUFFLE_STORED;

	if (raw_size % element != 0 || raw_size > CHUNK_BYTES_MAX ||
	    (framed ? size < FRAMING_BYTES || framed_size(chunk, size) != raw_size
	            : size != raw_size))
		return damaged("bitshuffle", err);
	*walk = (struct bitshuffle){chunk + (framed ? FRAMING_BYTES : 0),
	                            chunk + size,
	                            element,
	                            framed ? big_endian_32(chunk + 8) / element
	                                   : filter->block_elements,
	                            raw_size / element,
	                            filter->codec};
	if (walk->block_elements == 0)
		walk->block_elements = element > 64 ? 128 : DEFAULT_BLOCK_BYTES / element / 8 * 8;
	return walk->block_elements % 8 == 0 ? 0 : damaged("bitshuffle", err);
}

ssize_t
hdf5_bitshuffle_next(struct bitshuffle *walk, struct buffer *planes, struct error *err)
{
	const size_t count = walk->elements_left < walk->block_elements
	                             ? walk->elements_left / 8 * 8
	                             : walk->block_elements;
	const size_t size = count * walk->element_size;
	size_t length = size;

	if (count == 0)
		return (size_t)(walk->end - walk->at) >= walk->elements_left * walk->element_size
		               ? 0
		               : damaged("bitshuffle", err);
	char *raw = buffer_array(planes, size, 1);
	if (raw == NULL)
		return error_memory(err);
	if (walk->codec == BITSHUFFLE_STORED)
		memcpy(raw, walk->at, size);
	else if ((length = take_length(&walk->at, walk->end)) == 0 ||
	         (walk->codec == BITSHUFFLE_LZ4
	                  ? LZ4_decompress_safe(walk->at, raw, (int)length, (int)size) != (int)size
	                  : ZSTD_decompress(raw, size, walk->at, length) != size))
		return damaged("bitshuffle", err);
	walk->at += length;
	walk->elements_left -= count;
	return (ssize_t)count;
}

/* Transpose a matrix of 8 by 8 bits, by swapping ever larger squares. */
static uint64_t
transpose_bits(uint64_t x)
{
	uint64_t swapped = (x ^ x >> 7) & 0x00aa00aa00aa00aaU;

	x ^= swapped ^ swapped << 7;
	swapped = (x ^ x >> 14) & 0x0000cccc0000ccccU;
	x ^= swapped ^ swapped << 14;
	swapped = (x ^ x >> 28) & 0x00000000f0f0f0f0U;
	return x ^ swapped ^ swapped << 28;
}

static void
gather_planes(const uint8_t *planes, size_t count, size_t element_size, uint8_t *raw)
{
	const size_t plane_bytes = count / 8;

	memset(raw, 0, count * element_size);
	for (size_t byte = 0; byte < element_size; byte++, planes += 8 * plane_bytes) {
		/* The high bytes of photon counts are nearly always all zero. */
		if (planes[0] == 0 && memcmp(planes, planes + 1, 8 * plane_bytes - 1) == 0)
			continue;
		for (size_t octet = 0; octet < plane_bytes; octet++) {
			uint64_t square = 0;

			for (size_t bit = 0; bit < 8; bit++)
				square |= (uint64_t)planes[bit * plane_bytes + octet] << 8 * bit;
			square = transpose_bits(square);
			for (size_t i = 0; i < 8; i++)
				raw[(8 * octet + i) * element_size + byte] =
					(uint8_t)(square >> 8 * i);
		}
	}
}

static bool
decode_bitshuffle(const struct filter *filter, const char *chunk, size_t size, char *raw,
                  size_t raw_size)
{
	struct error ignored;
	struct buffer planes = {0};
	struct bitshuffle walk;
	ssize_t count;

	if (hdf5_bitshuffle_start(&walk, filter, chunk, size, raw_size, &ignored) < 0)
		return false;
	while ((count = hdf5_bitshuffle_next(&walk, &planes, &ignored)) > 0) {
		gather_planes((const uint8_t *)planes.data, (size_t)count, walk.element_size,
		              (uint8_t *)raw);
		raw += planes.size;
	}
	if (count == 0)
		memcpy(raw, walk.at, walk.elements_left * walk.element_size);
	buffer_free(&planes);
	return count == 0;
}

static bool
decode_lz4(const struct filter *filter, const char *chunk, size_t size, char *raw, size_t raw_size)
{
	(void)filter;
	if (size < FRAMING_BYTES || framed_size(chunk, size) != raw_size)
		return false;
	const size_t block = big_endian_32(chunk + 8);
	const char *at = chunk + FRAMING_BYTES;

	for (size_t done = 0; done < raw_size; done += block) {
		const size_t wanted = raw_size - done < block ? raw_size - done : block;
		const size_t length = take_length(&at, chunk + size);

		if (length == 0 || wanted == 0)
			return false;
		if (length == wanted) /* a block that would not shrink is stored */
			memcpy(raw + done, at, wanted);
		else if (LZ4_decompress_safe(at, raw + done, (int)length, (int)wanted) !=
		         (int)wanted)
			return false;
		at += length;
	}
	return true;
}

static bool
decode_shuffle(const struct filter *filter, const char *restrict chunk, size_t size,
               char *restrict raw, size_t raw_size)
{
	const size_t width = filter->element_size, count = size / width;

	if (size != raw_size)
		return false;
	for (size_t byte = 0; count > 0 && byte < width; byte++)
		for (size_t i = 0; i < count; i++)
			raw[i * width + byte] = chunk[byte * count + i];
	memcpy(raw + count * width, chunk + count * width, size % width);
	return true;
}

static bool
decode_deflate(const struct filter *filter, const char *chunk, size_t size, char *raw,
               size_t raw_size)
{
	uLongf inflated = raw_size;

	(void)filter;
	return uncompress((Bytef *)raw, &inflated, (const Bytef *)chunk, size) == Z_OK &&
	       inflated == raw_size;
}

static bool
decode_lzf(const struct filter *filter, const char *chunk, size_t size, char *raw, size_t raw_size)
{
	(void)filter;
	return lzf_decompress(chunk, (unsigned)size, raw, (unsigned)raw_size) == raw_size;
}

/* LZF does not record the size, and a filter before it may have changed that. */
static uint64_t
lzf_size(const char *chunk, size_t size)
{
	uint64_t raw_size = 0;

	for (size_t at = 0; at < size;) {
		const unsigned control = (uint8_t)chunk[at++], length = control >> 5;

		if (length == 7 && at < size)
			raw_size += (uint8_t)chunk[at++];
		raw_size += length == 0 ? control + 1 : length + 2;
		at += length == 0 ? control + 1 : 1;
	}
	return raw_size;
}

static bool
decode_zstd(const struct filter *filter, const char *chunk, size_t size, char *raw, size_t raw_size)
{
	(void)filter;
	return ZSTD_decompress(raw, raw_size, chunk, size) == raw_size;
}

static uint64_t
zstd_size(const char *chunk, size_t size)
{
	return ZSTD_getFrameContentSize(chunk, size);
}

#ifdef HAVE_BLOSC
static uint64_t
blosc_size(const char *chunk, size_t size)
{
	size_t raw_size;

	return blosc_cbuffer_validate(chunk, size, &raw_size) == 0 ? raw_size : 0;
}

static bool
decode_blosc(const struct filter *filter, const char *chunk, size_t size, char *raw,
             size_t raw_size)
{
	(void)filter;
	return blosc_size(chunk, size) == raw_size &&
	       blosc_decompress_ctx(chunk, raw, raw_size, 1) == (int)raw_size;
}
#endif

/* HDF5 does not tell a filter its own number, so each needs a function of its own. */
static size_t serve_library(enum filter_id id, unsigned flags, size_t count,
                            const unsigned *parameters, size_t size, size_t *room, void **chunk);

#define SERVE(name, id)                                                                            \
	static size_t name(unsigned flags, size_t count, const unsigned *parameters, size_t size,  \
	                   size_t *room, void **chunk)                                             \
	{                                                                                          \
		return serve_library(id, flags, count, parameters, size, room, chunk);             \
	}

SERVE(serve_lzf, FILTER_LZF)
SERVE(serve_lz4, FILTER_LZ4)
SERVE(serve_bitshuffle, FILTER_BITSHUFFLE)
SERVE(serve_zstd, FILTER_ZSTD)
#ifdef HAVE_BLOSC
SERVE(serve_blosc, FILTER_BLOSC)
#endif

static const struct codec {
	enum filter_id id;
	const char *name;
	decoder *decode;
	/* For those that HDF5 lacks: the size that a chunk decodes to, and what H5Dread() calls. */
	uint64_t (*raw_size)(const char *chunk, size_t size);
	H5Z_func_t serve;
} codecs[] = {
	{FILTER_DEFLATE, "deflate", decode_deflate},
	{FILTER_SHUFFLE, "shuffle", decode_shuffle},
	{FILTER_LZF, "LZF", decode_lzf, lzf_size, serve_lzf},
	{FILTER_LZ4, "LZ4", decode_lz4, framed_size, serve_lz4},
	{FILTER_BITSHUFFLE, "bitshuffle", decode_bitshuffle, framed_size, serve_bitshuffle},
	{FILTER_ZSTD, "zstd", decode_zstd, zstd_size, serve_zstd},
#ifdef HAVE_BLOSC
	{FILTER_BLOSC, "Blosc", decode_blosc, blosc_size, serve_blosc},
#endif
};

static const struct codec *
find_codec(enum filter_id id)
{
	for (size_t i = 0; i < COUNT_OF(codecs); i++)
		if (codecs[i].id == id)
			return &codecs[i];
	return NULL;
}

bool
hdf5_filter_describe(struct filter *filter, int id, size_t count, const unsigned *parameters)
{
	*filter = (struct filter){.id = (enum filter_id)id};
	if (id == FILTER_SHUFFLE)
		return count > 0 && (filter->element_size = parameters[0]) > 0;
	if (id != FILTER_BITSHUFFLE)
		return find_codec(filter->id) != NULL;
	filter->element_size = count > 2 ? parameters[2] : 0;
	filter->block_elements = count > 3 ? parameters[3] : 0;
	filter->codec = count > 4 ? (enum bitshuffle_codec)parameters[4] : BITSHUFFLE_STORED;
	return filter->element_size > 0 &&
	       (filter->codec == BITSHUFFLE_STORED || filter->codec == BITSHUFFLE_LZ4 ||
	        filter->codec == BITSHUFFLE_ZSTD);
}

int
hdf5_filter_decode(const struct filter *filter, const char *chunk, size_t size, char *raw,
                   size_t raw_size, struct error *err)
{
	const struct codec *codec = find_codec(filter->id);

	if (codec == NULL || size == 0 || size > CHUNK_BYTES_MAX || raw_size > CHUNK_BYTES_MAX)
		return error_set(err, "a chunk is empty, over 2 GiB, or of an unknown filter");
	return codec->decode(filter, chunk, size, raw, raw_size) ? 0 : damaged(codec->name, err);
}

/* HDF5's side of a filter: swap *chunk for its decoded form, and return that size or 0. */
static size_t
serve_library(enum filter_id id, unsigned flags, size_t count, const unsigned *parameters,
              size_t size, size_t *room, void **chunk)
{
	struct filter filter;
	struct error ignored;

	if (!(flags & H5Z_FLAG_REVERSE) ||
	    !hdf5_filter_describe(&filter, (int)id, count, parameters))
		return 0;
	const bool stored = id == FILTER_BITSHUFFLE && filter.codec == BITSHUFFLE_STORED;
	const size_t raw_size = stored ? size : find_codec(id)->raw_size(*chunk, size);
	char *raw = raw_size > 0 && raw_size <= CHUNK_BYTES_MAX ? H5allocate_memory(raw_size, false)
	                                                        : NULL;

	if (raw == NULL || hdf5_filter_decode(&filter, *chunk, size, raw, raw_size, &ignored) < 0) {
		H5free_memory(raw);
		return 0;
	}
	H5free_memory(*chunk);
	*chunk = raw;
	*room = raw_size;
	return raw_size;
}

/* They claim to encode, so that a data set can be made for chunks that are written directly. */
void
hdf5_register_filters(void)
{
	for (const struct codec *codec = codecs; codec < codecs + COUNT_OF(codecs); codec++)
		if (codec->serve != NULL)
			H5Zregister(&(H5Z_class2_t){H5Z_CLASS_T_VERS, (int)codec->id, 1, 1,
			                            codec->name, NULL, NULL, codec->serve});
}

int
hdf5_check_filters(hid_t creation, struct error *err)
{
	enum { FILTER_BZIP2 = 307, FILTER_ZFP = 32013 };

	for (int i = 0; i < H5Pget_nfilters(creation); i++) {
		const int id =
			H5Pget_filter2(creation, (unsigned)i, NULL, NULL, NULL, 0, NULL, NULL);

		if (H5Zfilter_avail(id) <= 0)
			return error_set(err, "needs the HDF5 filter %d; install %s", id,
			                 id == FILTER_BLOSC ? "libblosc-dev and build Sluice again"
			                 : id == FILTER_BZIP2 ? "hdf5-filter-plugin"
			                 : id == FILTER_ZFP
			                         ? "hdf5-filter-plugin-zfp-serial"
			                         : "its plug-in, as Python's hdf5plugin has most, "
			                           "and name the folder in HDF5_PLUGIN_PATH");
	}
	return 0;
}
