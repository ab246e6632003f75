/* Writing small databases in MaxMind's format. */
#pragma once

#include <stdbool.h>

/* A network and its record, which has only the members that are set. */
struct geoip_entry {
	const char *network; /* "192.0.2.0/24" */
	const char *city;
	const char *country;
	double latitude;
	double longitude;
	bool corrupt;
};

#define GEOIP_BUILT_UNIX 1700000000

/* Write entries, up to one with no network, into the scratch folder. Returns the file's path. */
const char *geoip_write(const char *name, const char *kind, int ip_version,
			const struct geoip_entry *entries);
