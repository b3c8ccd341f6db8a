#include "image/formats/geotiff.h"

#include <geo_normalize.h>
#include <geotiffio.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <xtiffio.h>
#include <zlib.h>

#include "base/io.h"
#include "base/memory.h"
#include "base/output.h"

enum { BLOCK_BYTES_MAX = 256 << 20 };

/* What GDAL puts before a system that has no code, and round the name of a band. */
#define ESRI_MARK "ESRI PE String = "
#define NAME_START "<Item name=\"DESCRIPTION\" sample=\"%zu\" role=\"description\">"

/* GDAL escapes a name twice. */
static const char *const ESCAPES[][2] = {
	{"&", "&amp;amp;"}, {"<", "&amp;lt;"}, {">", "&amp;gt;"}, {"\"", "&amp;quot;"}};

/* With room for tiles that compression makes larger. */
static const double CLASSIC_BYTES_MAX = 4e9;

/* libtiff reports through a handler that has no argument of ours. */
static _Thread_local char last_error[256];

__attribute__((format(printf, 2, 0))) static void
keep_error(const char *module, const char *format, va_list args)
{
	(void)module;
	vsnprintf(last_error, sizeof last_error, format, args);
}

static void
ignore_key_error(GTIF *keys, int level, const char *format, ...)
{
	(void)keys;
	(void)level;
	(void)format;
}

static TIFF *
open_tiff(const char *path, const char *mode)
{
	TIFFSetErrorHandler(keep_error);
	TIFFSetWarningHandler(NULL);
	return XTIFFOpen(path, mode);
}

static bool
write_code(GTIF *keys, const struct raster_source *source)
{
	return GTIFKeySet(keys, GTModelTypeGeoKey, TYPE_SHORT, 1,
	                  source->geographic ? ModelTypeGeographic : ModelTypeProjected) &&
	       GTIFKeySet(keys, source->geographic ? GeographicTypeGeoKey : ProjectedCSTypeGeoKey,
	                  TYPE_SHORT, 1, source->epsg);
}

/* A system that has no code is given in Esri's words, as ArcGIS and GDAL both read it. */
static bool
write_definition(GTIF *keys, const char *wkt)
{
	struct buffer text = {0};

	buffer_printf(&text, ESRI_MARK "%s", wkt);
	const bool written =
		GTIFKeySet(keys, GTModelTypeGeoKey, TYPE_SHORT, 1, KvUserDefined) &&
		GTIFKeySet(keys, PCSCitationGeoKey, TYPE_ASCII, 0, buffer_string(&text)) &&
		!text.failed;
	buffer_free(&text);
	return written;
}

static bool
write_place(TIFF *tiff, const struct raster_source *source)
{
	const struct raster_grid *grid = &source->grid;
	const double scale[] = {grid->cell, grid->cell, 0};
	const double corner[] = {0, 0, 0, grid->west, raster_north(grid), 0};

	if (!TIFFSetField(tiff, TIFFTAG_GEOPIXELSCALE, 3, scale) ||
	    !TIFFSetField(tiff, TIFFTAG_GEOTIEPOINTS, 6, corner))
		return false;
	if (source->epsg == 0 && source->wkt == NULL)
		return true;
	GTIF *keys = GTIFNewEx(tiff, ignore_key_error, NULL);
	if (keys == NULL)
		return false;
	const bool written =
		(source->epsg != 0 ? write_code(keys, source)
	                           : write_definition(keys, source->wkt)) &&
		GTIFKeySet(keys, GTRasterTypeGeoKey, TYPE_SHORT, 1, RasterPixelIsArea) &&
		GTIFWriteKeys(keys);
	GTIFFree(keys);
	return written;
}

static void
append_name(struct buffer *xml, size_t band, const char *name)
{
	buffer_printf(xml, NAME_START, band);
	for (; *name != '\0'; name++) {
		size_t i = 0;

		while (i < COUNT_OF(ESCAPES) && *name != ESCAPES[i][0][0])
			i++;
		if (i < COUNT_OF(ESCAPES))
			buffer_text(xml, ESCAPES[i][1]);
		else
			buffer_char(xml, *name);
	}
	buffer_text(xml, "</Item>\n");
}

/* GDAL's own tags, which every GIS reads: the names of the bands, and the value for no data. */
static bool
write_gdal_tags(TIFF *tiff, const struct raster_source *source)
{
	static char metadata[] = "GDALMetadata", no_data[] = "GDALNoDataValue";
	static const TIFFFieldInfo fields[] = {
		{TIFFTAG_GDAL_METADATA, -1, -1, TIFF_ASCII, FIELD_CUSTOM, true, false, metadata},
		{TIFFTAG_GDAL_NODATA, -1, -1, TIFF_ASCII, FIELD_CUSTOM, true, false, no_data}};
	struct buffer xml = {0};

	buffer_text(&xml, "<GDALMetadata>\n");
	for (size_t i = 0; source->names != NULL && i < source->bands; i++)
		append_name(&xml, i, source->names[i]);
	buffer_text(&xml, "</GDALMetadata>\n");
	const bool written =
		TIFFMergeFieldInfo(tiff, fields, COUNT_OF(fields)) == 0 &&
		(source->names == NULL ||
	         TIFFSetField(tiff, TIFFTAG_GDAL_METADATA, buffer_string(&xml))) &&
		(!source->has_gaps || TIFFSetField(tiff, TIFFTAG_GDAL_NODATA, "nan")) &&
		!xml.failed;
	buffer_free(&xml);
	return written;
}

static bool
write_tags(TIFF *tiff, const struct raster_source *source)
{
	const uint32_t tags[][2] = {{TIFFTAG_IMAGEWIDTH, (uint32_t)source->grid.columns},
	                            {TIFFTAG_IMAGELENGTH, (uint32_t)source->grid.rows},
	                            {TIFFTAG_TILEWIDTH, RASTER_TILE},
	                            {TIFFTAG_TILELENGTH, RASTER_TILE},
	                            {TIFFTAG_SAMPLESPERPIXEL, (uint32_t)source->bands},
	                            {TIFFTAG_BITSPERSAMPLE, 32},
	                            {TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_IEEEFP},
	                            {TIFFTAG_PLANARCONFIG, source->bands > 1 ? PLANARCONFIG_SEPARATE
	                                                                     : PLANARCONFIG_CONTIG},
	                            {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK},
	                            {TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE},
	                            {TIFFTAG_PREDICTOR, PREDICTOR_FLOATINGPOINT},
	                            {TIFFTAG_ZIPQUALITY, 1}};
	static uint16_t unspecified[UINT16_MAX]; /* what the bands after the first stand for */

	for (size_t i = 0; i < COUNT_OF(tags); i++)
		if (!TIFFSetField(tiff, tags[i][0], tags[i][1]))
			return false;
	return (source->bands == 1 ||
	        TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, (int)source->bands - 1, unspecified)) &&
	       TIFFSetField(tiff, TIFFTAG_IMAGEDESCRIPTION, source->description) &&
	       write_gdal_tags(tiff, source) && write_place(tiff, source);
}

/* Empty tiles can be most of a raster, so they are compressed only once. */
static int
write_tiles(TIFF *tiff, const char *path, const struct raster_source *source, struct error *err)
{
	const size_t across = raster_tiles(source->grid.columns);
	float cells[RASTER_TILE_CELLS] = {0};
	Bytef empty[256];
	uLongf empty_size = sizeof empty;
	struct raster_strip strip = {0};

	if (compress(empty, &empty_size, (const Bytef *)cells, sizeof cells) != Z_OK)
		return error_memory(err);
	for (uint32_t i = 0; i < source->bands * raster_tile_count(&source->grid); i++) {
		if (i % across == 0 && source->next(source->context, &strip, err) < 0)
			return -1;
		const double *tile = strip.tiles[i % across];
		for (size_t k = 0; tile != NULL && k < RASTER_TILE_CELLS; k++)
			cells[k] = (float)tile[k];
		if ((tile != NULL ? TIFFWriteEncodedTile(tiff, i, cells, sizeof cells)
		                  : TIFFWriteRawTile(tiff, i, empty, (tmsize_t)empty_size)) < 0)
			return error_system(err, "%s: %s", path, last_error);
	}
	return TIFFWriteDirectory(tiff) ? 0 : error_system(err, "%s: %s", path, last_error);
}

static int
write_staged(struct output *out, const struct raster_source *source, struct error *err)
{
	const double bytes = (double)(source->bands * raster_tile_count(&source->grid)) *
	                     RASTER_TILE_CELLS * sizeof(float);
	const char *staging = output_staging_path(out, err);

	if (staging == NULL)
		return -1;
	TIFF *tiff = open_tiff(staging, bytes > CLASSIC_BYTES_MAX ? "w8" : "w");
	if (tiff == NULL)
		return error_set(err, "%s: %s", output_name(out), last_error);
	const int status = write_tags(tiff, source)
	                           ? write_tiles(tiff, output_name(out), source, err)
	                           : error_set(err, "%s: %s", output_name(out), last_error);
	XTIFFClose(tiff);
	return status;
}

int
geotiff_write(const char *path, const struct raster_source *source, struct error *err)
{
	struct output *out = output_open(path, err);

	return out == NULL ? -1 : output_close(out, write_staged(out, source, err), err);
}

bool
geotiff_is_tiff(const char *head, size_t size)
{
	static const char magics[][5] = {"II*\0", "II+\0", "MM\0*", "MM\0+"};

	for (size_t i = 0; size >= 4 && i < COUNT_OF(magics); i++)
		if (memcmp(head, magics[i], 4) == 0)
			return true;
	return false;
}

/* The file holds the north edge.  Take the shortest south edge that leads to it. */
static void
set_south(struct raster_grid *grid, double north)
{
	const double south = north - (double)grid->rows * grid->cell;

	for (int decimals = 0; decimals <= 15; decimals++) {
		grid->south = round(south * pow(10, decimals)) / pow(10, decimals) + 0.0;
		if (raster_north(grid) == north)
			return;
	}
	grid->south = south;
}

/* The system by its code, in Esri's words, or else as libgeotiff puts it for PROJ. */
static void
read_system(GTIF *keys, unsigned short model, struct buffer *text)
{
	char citation[8192] = "";
	unsigned short code = 0;
	GTIFDefn definition;

	GTIFKeyGetSHORT(keys,
	                model == ModelTypeGeographic ? GeographicTypeGeoKey : ProjectedCSTypeGeoKey,
	                &code, 0, 1);
	GTIFKeyGetASCII(keys, PCSCitationGeoKey, citation, sizeof citation);
	if (code != 0 && code != KvUserDefined) {
		buffer_printf(text, "EPSG:%d", code);
	} else if (strncmp(citation, ESRI_MARK, strlen(ESRI_MARK)) == 0) {
		buffer_text(text, citation + strlen(ESRI_MARK));
	} else if (GTIFGetDefn(keys, &definition)) {
		char *steps = GTIFGetProj4Defn(&definition);

		buffer_text(text, steps != NULL ? steps : "");
		GTIFFreeMemory(steps);
	}
}

static int
read_keys(TIFF *tiff, char **crs, bool *by_centres, struct error *err)
{
	GTIF *keys = GTIFNewEx(tiff, ignore_key_error, NULL);
	unsigned short model = 0, raster = RasterPixelIsArea;
	struct buffer text = {0};

	if (keys == NULL)
		return error_set(err, "its GeoTIFF keys are damaged");
	GTIFKeyGetSHORT(keys, GTModelTypeGeoKey, &model, 0, 1);
	GTIFKeyGetSHORT(keys, GTRasterTypeGeoKey, &raster, 0, 1);
	if (model != 0)
		read_system(keys, model, &text);
	GTIFFree(keys);
	*by_centres = raster == RasterPixelIsPoint;
	*crs = text.size > 0 ? strdup(buffer_string(&text)) : NULL;
	buffer_free(&text);
	return model != 0 && *crs == NULL
	               ? error_set(err, "its coordinate system is not understood")
	               : 0;
}

static int
read_grid(TIFF *tiff, struct raster_view *view, struct error *err)
{
	struct raster_grid *grid = &view->grid;
	uint32_t columns = 0, rows = 0;
	uint16_t bands = 1, scales = 0, ties = 0;
	const double *scale = NULL, *tie = NULL;
	bool by_centres;

	TIFFGetField(tiff, TIFFTAG_SAMPLESPERPIXEL, &bands);
	view->bands = bands;
	TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &columns);
	TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &rows);
	if (!TIFFGetField(tiff, TIFFTAG_GEOPIXELSCALE, &scales, &scale) || scales < 2 ||
	    !TIFFGetField(tiff, TIFFTAG_GEOTIEPOINTS, &ties, &tie) || ties != 6)
		return error_set(err, "has no place on a map with north up");
	if (!(fabs(scale[0] - scale[1]) <= 1e-9 * scale[0]))
		return error_set(err, "has cells of %g by %g, which are not square", scale[0],
		                 scale[1]);
	if (raster_grid_size(grid, columns, rows, err) < 0 ||
	    read_keys(tiff, &view->crs, &by_centres, err) < 0)
		return -1;
	const double inset = by_centres ? 0.5 : 0;
	grid->cell = scale[0];
	grid->west = tie[3] - (tie[0] + inset) * grid->cell;
	set_south(grid, tie[4] + (tie[1] + inset) * grid->cell);
	return 0;
}

/* A tile or a strip. */
struct block {
	uint32_t width, height;
	uint16_t band;
	float *cells;
};

static int
read_block(TIFF *tiff, struct block block, uint32_t left, uint32_t top, struct raster_view *view,
           struct error *err)
{
	const tmsize_t size = (tmsize_t)((size_t)block.width * block.height * sizeof(float));
	const size_t right = view->grid.columns - left;

	if ((TIFFIsTiled(tiff)
	             ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, block.band),
	                                   block.cells, size)
	             : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, block.band),
	                                    block.cells, size)) < 0)
		return error_set(err, "%s", last_error);
	for (size_t y = 0; y < block.height && top + y < view->grid.rows; y++)
		raster_view_add(view, block.band, left, top + y, block.cells + y * block.width,
		                right < block.width ? right : block.width);
	return 0;
}

static int
read_cells(TIFF *tiff, struct raster_view *view, struct error *err)
{
	struct block block = {(uint32_t)view->grid.columns};
	uint16_t planes = 0, bits = 0, format = 0;
	int status = 0;

	TIFFGetFieldDefaulted(tiff, TIFFTAG_PLANARCONFIG, &planes);
	TIFFGetFieldDefaulted(tiff, TIFFTAG_BITSPERSAMPLE, &bits);
	TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLEFORMAT, &format);
	if ((view->bands > 1 && planes != PLANARCONFIG_SEPARATE) || bits != 32 ||
	    format != SAMPLEFORMAT_IEEEFP)
		return error_set(err, "is not 32-bit floats, stored band after band");
	if (TIFFIsTiled(tiff))
		TIFFGetField(tiff, TIFFTAG_TILEWIDTH, &block.width);
	TIFFGetFieldDefaulted(tiff, TIFFIsTiled(tiff) ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP,
	                      &block.height);
	block.height = block.height < view->grid.rows ? block.height : (uint32_t)view->grid.rows;
	const uint64_t count = (uint64_t)block.width * block.height;
	if (count == 0 || count > BLOCK_BYTES_MAX / sizeof(float))
		return error_set(err, "has tiles or strips of over %d MiB", BLOCK_BYTES_MAX >> 20);
	block.cells = memory_zeros(count, sizeof(float), err);
	if (block.cells == NULL)
		return -1;
	for (; block.band < view->bands; block.band++)
		for (uint32_t top = 0; status == 0 && top < view->grid.rows; top += block.height)
			for (uint32_t left = 0; status == 0 && left < view->grid.columns;
			     left += block.width)
				status = read_block(tiff, block, left, top, view, err);
	free(block.cells);
	return status;
}

/* The name that starts at `at`, or NULL. */
static char *
unescaped(const char *at)
{
	char *name = strndup(at, strcspn(at, "<")), *to = name;

	for (at = name; name != NULL && *at != '\0'; to++) {
		size_t i = 0;

		while (i < COUNT_OF(ESCAPES) &&
		       strncmp(at, ESCAPES[i][1], strlen(ESCAPES[i][1])) != 0)
			i++;
		*to = *(i < COUNT_OF(ESCAPES) ? ESCAPES[i][0] : at);
		at += i < COUNT_OF(ESCAPES) ? strlen(ESCAPES[i][1]) : 1;
	}
	if (name != NULL)
		*to = '\0';
	return name;
}

static void
read_names(TIFF *tiff, struct raster_view *view)
{
	const TIFFField *field = TIFFFindField(tiff, TIFFTAG_GDAL_METADATA, TIFF_ASCII);
	const char *text = NULL;
	uint32_t size = UINT32_MAX;

	/* A libtiff that does not know the tag also gives its size. */
	if (field == NULL ||
	    !(TIFFFieldPassCount(field) ? TIFFGetField(tiff, TIFFTAG_GDAL_METADATA, &size, &text)
	                                : TIFFGetField(tiff, TIFFTAG_GDAL_METADATA, &text)) ||
	    text == NULL)
		return;
	char *xml = strndup(text, size);
	const char *at = xml;
	for (size_t band = 0; at != NULL && band < view->bands; band++) {
		char start[100];
		const int length = snprintf(start, sizeof start, NAME_START, band);

		at = strstr(at, start);
		view->names[band] = at != NULL ? unescaped(at + length) : NULL;
	}
	free(xml);
}

int
geotiff_read(const char *path, struct raster_view *view, struct error *err)
{
	const char *description = NULL;

	if (access(path, R_OK) < 0)
		return error_system(err, "%s", path);
	TIFF *tiff = open_tiff(path, "rm");
	if (tiff == NULL)
		return error_set(err, "%s: %s", path, last_error);
	if (TIFFGetField(tiff, TIFFTAG_IMAGEDESCRIPTION, &description))
		view->description = strdup(description);
	const bool failed = read_grid(tiff, view, err) < 0 || raster_view_start(view, err) < 0 ||
	                    (view->values != NULL && read_cells(tiff, view, err) < 0);
	if (!failed && view->values != NULL)
		read_names(tiff, view);
	XTIFFClose(tiff);
	return failed ? error_at(err, "%s", path) : 0;
}
