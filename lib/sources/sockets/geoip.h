/* A GeoIP database in MaxMind's format. */
#pragma once

#include <maxminddb.h>

#include "os/address.h"
#include "util/buffer.h"

/* Text inside the database, with no NUL after it. NULL where there is none. */
struct place_text {
	const char *bytes;
	size_t length;
};

/* Valid until the database is closed. */
struct place {
	struct place_text city;
	struct place_text country;
	double latitude;
	double longitude;
	bool has_coordinates;
};

/*
 * Open a private copy of the file; release it with MMDB_close(). A failure adds to `problem` the
 * words that follow the file's name, and is -EBADMSG if the file's contents are at fault.
 */
int database_open(const char *path, MMDB_s *database, struct buffer *problem);

/* An address that is not listed has an empty place. -EBADMSG if the database is corrupt there. */
int database_find(const MMDB_s *database, const struct address *address, struct place *place);

static inline bool place_is_known(const struct place *place)
{
	return place->city.bytes || place->country.bytes || place->has_coordinates;
}
