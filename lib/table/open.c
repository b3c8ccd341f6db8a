/* The openers that read every form.  They stand apart because they bring in many libraries. */
#include "table/forms/forms.h"
#include "table/reader.h"

static const struct table_readers ALL_READERS = {
	.unpack_start = table_unpack_start,
	.unpack_finish = table_unpack_finish,
	.binary[TABLE_NPY] = &table_npy_form,
#ifdef HAVE_CFITSIO
	.binary[TABLE_FITS] = &table_fits_form,
#endif
#ifdef HAVE_HDF5
	.binary[TABLE_HDF5] = &table_hdf5_form,
#endif
};

struct table *
table_open_peeked(struct input *first, struct paths paths, const struct table_options *options,
                  struct error *err)
{
	return table_open_with(first, paths, options, &ALL_READERS, err);
}

struct table *
table_open(struct paths paths, const struct table_options *options, struct error *err)
{
	struct input first;

	if (input_open(&first, paths.names[0], err) < 0)
		return NULL;
	return table_open_peeked(&first, paths, options, err);
}
