/*
 * Key-value streams, as kv(5) defines them.
 *
 * A mapper declares tables and facts in a header, sets the fact "kind", creates a
 * writer, writes records, adds its cell to the tally and finishes.  A reducer
 * opens a reader, checks the kind and the tally, and takes one key at a time.
 */
#ifndef SLUICE_KV_H
#define SLUICE_KV_H

#include "kv/batch.h"
#include "kv/header.h"
#include "kv/reader.h"
#include "kv/record.h"
#include "kv/tally.h"
#include "kv/writer.h"

/* kv-split keeps keys together that agree in (key - 1) >> this fact; 0 when it is absent. */
#define KV_SPLIT_SHIFT_FACT "split_shift"

#endif
