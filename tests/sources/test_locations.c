#include <sys/mount.h>
#include <sys/stat.h>

#include "os/file.h"
#include "sources/sockets/geoip.h"
#include "support/geoip.h"
#include "support/network.h"
#include "support/opens.h"

#define MAXMIND_FILES SOURCE_ROOT "/../shared/geoip/"

static const struct geoip_entry cities[] = {
	{ "192.0.2.0/25", "Zürich", "CH", 47.375, 8.5 },
	{ "2001:db8::/32", NULL, "NZ", -41.25, 174.75 },
	{ "198.51.100.0/24", .corrupt = true },
	{ 0 },
};

static const struct geoip_entry countries[] = { { "192.0.2.0/24", .country = "FR" }, { 0 } };

static struct isotop_collector *collector_with(const char *path)
{
	return COLLECTOR("without=commands", "demand=locations",
			 test_format("locations.database=%s", path));
}

static const struct isotop_location *location_of(const struct isotop_snapshot *snapshot,
						 const char *address)
{
	return isotop_snapshot_location(snapshot, find_remote(snapshot, getpid(), address));
}

static void connect_outside(void)
{
	outside_listen("192.0.2.1/24 10.0.0.1/24 198.51.100.1/24 2001:db8::1/64",
		       "192.0.2.2/24 192.0.2.200/24 10.0.0.2/24 198.51.100.2/24 2001:db8::2/64");
	socket_connect(SOCK_STREAM, "::ffff:192.0.2.2", 80, 0);
	socket_connect(SOCK_STREAM, "192.0.2.200", 80, 0);
	socket_connect(SOCK_STREAM, "10.0.0.2", 80, 0);
	socket_connect(SOCK_DGRAM, "2001:db8::2", 53, 0);
}

static void remotes_are_known_private_or_unlisted(void **state)
{
	const char *path = geoip_write("city.mmdb", "Test-City", 6, cities);

	connect_outside();

	struct isotop_snapshot *snapshot = refreshed(collector_with(path));
	const struct isotop_location *place = location_of(snapshot, "192.0.2.2");
	const struct isotop_location_database *database =
		isotop_snapshot_location_database(snapshot);

	assert_string_equal(place->location, "known");
	assert_string_equal(place->city, "Zürich");
	assert_string_equal(place->country, "CH");
	assert_true(place->latitude == 47.375 && place->longitude == 8.5);

	place = location_of(snapshot, "2001:db8::2");
	assert_state(place->city_state, "none");
	assert_string_equal(place->country, "NZ");
	assert_true(place->latitude == -41.25);

	assert_string_equal(location_of(snapshot, "10.0.0.2")->location, "private");
	assert_string_equal(location_of(snapshot, "192.0.2.200")->location, "unlisted");
	assert_true(isnan(location_of(snapshot, "192.0.2.200")->latitude));
	assert_string_equal(database->location_database, "Test-City");
	assert_string_equal(database->location_database_path, path);
	assert_true(database->location_database_built_unix == GEOIP_BUILT_UNIX);
	assert_string_equal(status_of(snapshot, "locations")->state, "active");
	assert_true(has_name(isotop_snapshot_sources(snapshot), "locations"));
}

static void country_database_for_ipv4_gives_what_it_has(void **state)
{
	connect_outside();

	struct isotop_snapshot *snapshot =
		refreshed(collector_with(geoip_write("country.mmdb", "Any name", 4, countries)));

	assert_string_equal(location_of(snapshot, "192.0.2.2")->country, "FR");
	assert_state(location_of(snapshot, "192.0.2.2")->coordinates_state, "none");
	assert_string_equal(location_of(snapshot, "2001:db8::2")->location, "unlisted");
}

static void corrupt_record_costs_only_its_addresses(void **state)
{
	connect_outside();
	socket_connect(SOCK_STREAM, "198.51.100.2", 80, 0);

	struct isotop_snapshot *snapshot =
		refreshed(collector_with(geoip_write("city.mmdb", "Test-City", 6, cities)));

	assert_state(location_of(snapshot, "198.51.100.2")->reading.state, "unreadable");
	assert_string_equal(location_of(snapshot, "192.0.2.2")->country, "CH");
	assert_contains(status_of(snapshot, "locations")->reason, "city.mmdb is corrupt");
}

static void unusable_database_is_reported_by_name_and_cause(void **state)
{
	static const char *const cases[][2] = {
		{ "absent", "cannot be opened: No such file" },
		{ "empty", "is empty" },
		{ "cut", "is truncated" },
		{ "asn", "is of the kind 'Test-ASN'" },
		{ "fifo", "is not a regular file" },
		{ ".", "is not a regular file" },
	};

	scratch_write("empty", "%s", "");
	assert_ok(truncate(geoip_write("cut", "Test-City", 6, cities), 3100));
	geoip_write("asn", "Test-ASN", 6, (struct geoip_entry[]){ { "192.0.2.0/24" }, { 0 } });
	assert_ok(mkfifo(scratch_path("fifo"), 0600));
	connect_outside();
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const char *path = scratch_path("%s", cases[i][0]);
		struct isotop_collector *collector = collector_with(path);

		refreshed(collector);

		struct isotop_snapshot *snapshot = refreshed(collector);

		assert_true(has_name(isotop_snapshot_missing(snapshot), "locations"));
		assert_contains(status_of(snapshot, "locations")->reason,
				test_format("%s %s", path, cases[i][1]));
		assert_int_equal(isotop_snapshot_remote_count(snapshot), 4);
		assert_string_equal(location_of(snapshot, "192.0.2.2")->location, "");
	}
}

static void open_database_outlives_the_truncation_of_its_file(void **state)
{
	CLEANUP(buffer_free) struct buffer problem = { 0 };
	const char *path = geoip_write("city.mmdb", "Test-City", 6, cities);
	struct address address;
	struct place place;
	MMDB_s database;

	assert_ok(database_open(path, &database, &problem));
	assert_ok(truncate(path, 0));
	assert_true(address_parse("192.0.2.2", &address));
	assert_ok(database_find(&database, &address, &place));
	assert_memory_equal(place.country.bytes, "CH", 2);
	MMDB_close(&database);
}

static void file_is_followed_as_it_changes(void **state)
{
	const char *path = geoip_write("db", "Test-City", 6, cities);
	struct isotop_collector *collector = collector_with(path);

	connect_outside();

	struct isotop_snapshot *first = refreshed(collector);

	geoip_write("db", "Test-Country", 4, countries);
	assert_string_equal(location_of(refreshed(collector), "192.0.2.2")->country, "FR");
	assert_ok(truncate(path, 0));
	assert_contains(status_of(refreshed(collector), "locations")->reason, "is empty");
	assert_ok(rename(geoip_write("new", "Test-City", 6, cities), path));
	assert_string_equal(location_of(refreshed(collector), "192.0.2.2")->country, "CH");
	assert_string_equal(location_of(first, "192.0.2.2")->city, "Zürich");
	assert_string_equal(isotop_snapshot_location_database(first)->location_database,
			    "Test-City");
}

static bool copy_is_mapped(void)
{
	CLEANUP(buffer_free) struct buffer maps = { 0 };

	require(file_read(AT_FDCWD, "/proc/self/maps", &maps) == 0);
	return strstr(maps.text, "isotop-geoip");
}

static void database_is_opened_once_and_only_while_demanded(void **state)
{
	const char *path = geoip_write("city.mmdb", "Test-City", 6, cities);
	struct isotop_collector *collector = COLLECTOR(test_format("locations.database=%s", path));

	opens_watch("city.mmdb");
	refreshed(collector);
	assert_int_equal(opens_seen(), 0);
	assert_ok(isotop_collector_set_demand(collector, ISOTOP_SOURCE_LOCATIONS));
	refreshed(collector);
	refreshed(collector);
	assert_int_equal(opens_seen(), 1);
	assert_true(copy_is_mapped());
	assert_ok(isotop_collector_set_demand(collector, 0));
	assert_state(isotop_snapshot_location_database(refreshed(collector))->reading.state, "off");
	assert_false(copy_is_mapped());
}

static void usual_folder_is_used_unless_a_path_is_given(void **state)
{
	geoip_write("lib/GeoIP/GeoIP2-City.mmdb", "Usual", 6, cities);
	assert_ok(mount(scratch_path("lib"), "/var/lib", "none", MS_BIND, NULL));

	struct isotop_snapshot *usual = refreshed(collector_with(""));
	struct isotop_snapshot *given = refreshed(collector_with(scratch_path("absent")));

	assert_ok(umount2("/var/lib", MNT_DETACH));
	assert_string_equal(isotop_snapshot_location_database(usual)->location_database, "Usual");
	assert_true(has_name(isotop_snapshot_missing(given), "locations"));
}

/* "city,country,latitude,longitude", or what is wrong with the file. */
static const char *look_up(const char *name, const char *text)
{
	CLEANUP(buffer_free) struct buffer problem = { 0 };
	struct address address;
	struct place place;
	MMDB_s database;

	if (database_open(test_format(MAXMIND_FILES "%s.mmdb", name), &database, &problem) < 0)
		return test_format("%s", problem.text);
	require(address_parse(text, &address) && database_find(&database, &address, &place) == 0);
	text = test_format("%.*s,%.*s,%.10g,%.10g", (int)place.city.length,
			   place.city.bytes ? place.city.bytes : "", (int)place.country.length,
			   place.country.bytes, place.latitude, place.longitude);
	MMDB_close(&database);
	return text;
}

static void maxminds_own_test_files_are_read(void **state)
{
	const char *city = "GeoLite2-City-Test";

	assert_string_equal(look_up(city, "81.2.69.142"), "London,GB,51.5142,-0.0931");
	assert_string_equal(look_up(city, "89.160.20.112"), "Linköping,SE,58.4167,15.6167");
	assert_string_equal(look_up(city, "2001:218::1"), ",JP,35.68536,139.75309");
	assert_contains(look_up("GeoIP2-City-Test", "81.2.69.142"), "London,GB");
	assert_string_equal(look_up("GeoLite2-Country-Test", "81.2.69.142"), ",GB,nan,nan");
	assert_contains(look_up("GeoLite2-ASN-Test", "81.2.69.142"), "kind 'GeoLite2-ASN'");
	assert_contains(look_up("MaxMind-DB-test-ipv4-24", "::1"), "no cities or countries");
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		NETWORK_TEST(remotes_are_known_private_or_unlisted),
		NETWORK_TEST(country_database_for_ipv4_gives_what_it_has),
		NETWORK_TEST(corrupt_record_costs_only_its_addresses),
		NETWORK_TEST(unusable_database_is_reported_by_name_and_cause),
		TEST(open_database_outlives_the_truncation_of_its_file),
		NETWORK_TEST(file_is_followed_as_it_changes),
		TEST(database_is_opened_once_and_only_while_demanded),
		TEST(usual_folder_is_used_unless_a_path_is_given),
	};
	const struct CMUnitTest optional[] = { TEST(maxminds_own_test_files_are_read) };

	sandbox_enter(arguments);

	int failed = cmocka_run_group_tests(tests, NULL, NULL);

	/* They are not part of the project. */
	if (access(MAXMIND_FILES, R_OK) == 0)
		failed += cmocka_run_group_tests(optional, NULL, NULL);
	return failed;
}
