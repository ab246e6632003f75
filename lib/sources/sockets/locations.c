/* The source `locations`: a place for each row of `remotes`. */
#include <isotop/locations.h>
#include <sys/stat.h>

#include "model/snapshot.h"
#include "scan/scan.h"
#include "sources/sockets/tables.h"
#include "util/map.h"

enum { REMOTES, SYSTEM };

#if HAVE_LIBMAXMINDDB

#include "sources/sockets/geoip.h"

#define CACHED_PLACES 4096

struct atlas {
	struct buffer path;
	struct stat file; /* As it was when it was last opened. */
	MMDB_s database;
	bool is_open;
	int error; /* Why it is not open. */
	struct buffer problem;
	struct map places; /* By address. */
};

static bool find_usual_database(struct buffer *path)
{
	static const char *const folders[] = { "/var/lib", "/usr/local/share", "/usr/share" };
	static const char *const names[] = { "GeoIP2-City",	 "GeoLite2-City",
					     "dbip-city-lite",	 "GeoIP2-Country",
					     "GeoLite2-Country", "dbip-country-lite" };

	for (size_t name = 0; name < COUNT_OF(names); name++) {
		for (size_t folder = 0; folder < COUNT_OF(folders); folder++) {
			buffer_clear(path);
			buffer_format(path, "%s/GeoIP/%s.mmdb", folders[folder], names[name]);
			if (path->failed || access(path->text, F_OK) == 0)
				return true;
		}
	}
	return false;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

static void close_database(struct atlas *atlas)
{
	if (atlas->is_open)
		MMDB_close(&atlas->database);
	atlas->is_open = false;
	atlas->error = 0;
	buffer_clear(&atlas->problem);
	map_free(&atlas->places);
}

/* Follow the file. One with bad contents is not copied again until it changes. */
static int update_database(struct isotop_scan *scan, struct atlas *atlas)
{
	struct stat file = { 0 };

	buffer_clear(&atlas->path);
	buffer_add(&atlas->path, isotop_scan_option_text(scan, "locations.database"));
	if (!atlas->path.failed && !atlas->path.length && !find_usual_database(&atlas->path)) {
		close_database(atlas);
		isotop_scan_explain(scan, "no city or country database in /var/lib/GeoIP, "
					  "/usr/local/share/GeoIP or /usr/share/GeoIP: "
					  "install one, or set locations.database");
		return -ENOENT;
	}
	if (atlas->path.failed)
		return -ENOMEM;
	if (stat(atlas->path.text, &file) < 0 || !is_same_file(&file, &atlas->file) ||
	    (!atlas->is_open && atlas->error != -EBADMSG)) {
		close_database(atlas);
		atlas->file = file;
		atlas->error = database_open(atlas->path.text, &atlas->database, &atlas->problem);
		atlas->is_open = !atlas->error;
	}
	if (atlas->error)
		isotop_scan_explain(scan, "the database %s %s", atlas->path.text,
				    buffer_text(&atlas->problem));
	return atlas->error;
}

static int find_place(struct atlas *atlas, const struct address *address, struct place *place)
{
	struct place *cached = map_find(&atlas->places, address);

	if (cached) {
		*place = *cached;
		return 0;
	}

	int error = database_find(&atlas->database, address, place);

	if (atlas->places.count == CACHED_PLACES)
		map_free(&atlas->places);
	if (!error && (cached = map_insert(&atlas->places, address)))
		*cached = *place;
	return error;
}

static enum isotop_state copy_text(struct isotop_scan *scan, struct place_text text,
				   const char **out)
{
	if (!text.bytes)
		return ISOTOP_STATE_NONE;
	*out = isotop_scan_string(scan, text.bytes, text.length);
	return ISOTOP_STATE_KNOWN;
}

static void locate(struct isotop_scan *scan, struct atlas *atlas, const char *text,
		   struct isotop_location *part)
{
	struct address address;
	struct place place;

	if (!address_parse(text, &address) || find_place(atlas, &address, &place) < 0) {
		part->reading.state = ISOTOP_STATE_UNREADABLE;
		isotop_scan_explain(scan, "the database %s is corrupt in places", atlas->path.text);
		return;
	}
	if (place_is_known(&place))
		part->location = "known";
	else
		part->location = address_is_private(&address) ? "private" : "unlisted";
	part->city_state = copy_text(scan, place.city, &part->city);
	part->country_state = copy_text(scan, place.country, &part->country);
	part->latitude = place.latitude;
	part->longitude = place.longitude;
	part->coordinates_state = place.has_coordinates ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_NONE;
}

static void locate_remotes(struct isotop_scan *scan, struct atlas *atlas, size_t process)
{
	size_t count;
	const struct isotop_remote *remotes =
		isotop_scan_rows(scan, ISOTOP_SOURCE_SOCKETS, SOCKETS_REMOTES, process, &count);

	for (size_t i = 0; i < count && !isotop_scan_cancelled(scan); i++) {
		struct isotop_location *part = isotop_scan_add(scan, REMOTES, process);

		if (part)
			locate(scan, atlas, remotes[i].address, part);
	}
}

static int scan_locations(struct isotop_scan *scan, void *state)
{
	struct atlas *atlas = state;
	int error = update_database(scan, atlas);

	if (error)
		return error;

	struct isotop_location_database *part = isotop_scan_add(scan, SYSTEM, ISOTOP_NO_PROCESS);

	if (!part)
		return -ENOMEM;
	part->location_database = atlas->database.metadata.database_type;
	part->location_database_path = atlas->path.text;
	part->location_database_built_unix = (double)atlas->database.metadata.build_epoch;
	for (size_t i = 0; i < isotop_scan_process_count(scan); i++)
		locate_remotes(scan, atlas, i);
	locate_remotes(scan, atlas, ISOTOP_NO_PROCESS);
	return 0;
}

static int setup_locations(struct isotop_scan *scan, void **state)
{
	struct atlas *atlas = malloc(sizeof(*atlas));

	if (!atlas)
		return -ENOMEM;
	*atlas = (struct atlas){ .places = MAP(struct address, struct place) };
	*state = atlas;
	return 0;
}

static void teardown_locations(void *state)
{
	struct atlas *atlas = state;

	close_database(atlas);
	buffer_free(&atlas->path);
	buffer_free(&atlas->problem);
	free(atlas);
}

#else

static int scan_locations(struct isotop_scan *scan, void *state)
{
	isotop_scan_explain(scan, "this build has no libmaxminddb");
	return -EOPNOTSUPP;
}

#endif

const struct isotop_location *isotop_snapshot_location(const struct isotop_snapshot *snapshot,
						       size_t remote)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_LOCATIONS, REMOTES, remote);
}

const struct isotop_location_database *
isotop_snapshot_location_database(const struct isotop_snapshot *snapshot)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_LOCATIONS, SYSTEM, 0);
}

static const struct isotop_column remote_columns[] = {
	ISOTOP_COLUMN(isotop_location, location, "", 0,
		      "known if the database has the address, or else private or unlisted"),
	ISOTOP_COLUMN_IN(isotop_location, city, city, "", 0, "Its English name"),
	ISOTOP_COLUMN_IN(isotop_location, country, country, "", 0, "Its two-letter ISO code"),
	ISOTOP_COLUMN_IN(isotop_location, coordinates, latitude, "", 0, "Degrees north"),
	ISOTOP_COLUMN_IN(isotop_location, coordinates, longitude, "", 0, "Degrees east"),
	{ 0 },
};

static const struct isotop_column system_columns[] = {
	ISOTOP_COLUMN(isotop_location_database, location_database, "", 0,
		      "The name that the GeoIP database gives itself"),
	ISOTOP_COLUMN(isotop_location_database, location_database_path, "", 0, "Its file"),
	ISOTOP_COLUMN(isotop_location_database, location_database_built_unix, "unix", 0,
		      "When it was built"),
	{ 0 },
};

static const struct isotop_table tables[] = {
	[REMOTES] = { .extends = "remotes",
		      .columns = remote_columns,
		      .row_size = sizeof(struct isotop_location) },
	[SYSTEM] = { .extends = "system",
		     .columns = system_columns,
		     .row_size = sizeof(struct isotop_location_database) },
	{ 0 },
};

static const struct isotop_option options[] = {
	{ .name = "locations.database",
	  .default_value = "",
	  .description = "A city or country .mmdb file; if empty, one in the usual GeoIP folders" },
	{ 0 },
};

const struct isotop_source locations_source = {
	.name = "locations",
	.description = "Where remote addresses are, by a local GeoIP database",
	.bit = ISOTOP_SOURCE_LOCATIONS,
	.needs = ISOTOP_SOURCE_SOCKETS,
	.tables = tables,
	.options = options,
	.scan = scan_locations,
#if HAVE_LIBMAXMINDDB
	.setup = setup_locations,
	.teardown = teardown_locations,
#endif
};
