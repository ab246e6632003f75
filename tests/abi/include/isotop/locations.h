/* The source `locations`: where remote addresses are, by a local GeoIP database. */
#ifndef ISOTOP_LOCATIONS_H
#define ISOTOP_LOCATIONS_H

#include <isotop/sockets.h>

ISOTOP_BEGIN_DECLS

/** Read only on demand. The option `locations.database` names the file. */
#define ISOTOP_SOURCE_LOCATIONS (UINT64_C(1) << 7)

/** A part of `remotes`. What the database does not give is none. */
struct isotop_location {
	struct isotop_reading reading;
	const char *location; /**< "known", or else "private" or "unlisted". */
	const char *city;     /**< By city_state. In English. */
	const char *country;  /**< By country_state. The two letters of ISO 3166-1. */
	double latitude;      /**< By coordinates_state. Degrees north. */
	double longitude;     /**< By coordinates_state. Degrees east. */
	uint8_t city_state;
	uint8_t country_state;
	uint8_t coordinates_state;
	uint8_t reserved[5];
};

/** A part of `system`. */
struct isotop_location_database {
	struct isotop_reading reading;
	const char *location_database; /**< What it calls itself, such as "GeoLite2-City". */
	const char *location_database_path;
	double location_database_built_unix;
};

/** The part of the row of `remotes` with that index. Never NULL. */
const struct isotop_location *isotop_snapshot_location(const struct isotop_snapshot *snapshot,
						       size_t remote);

/** The database that the locations came from. Never NULL. */
const struct isotop_location_database *
isotop_snapshot_location_database(const struct isotop_snapshot *snapshot);

ISOTOP_END_DECLS

#endif
