# shellcheck shell=sh
# Shared by dev and the scripts beside this one, which set $root first.
: "${root:?}"

# Debian's Python modules are for Debian's Python, which need not be first on the PATH.
PYTHON=${PYTHON:-$(command -v /usr/bin/python3 || command -v python3 || echo python3)}
export PYTHON

# need GROUP...: install the absent packages of these groups in tools/packages.
need() {
	wanted=$(for group; do sed -n "s/^$group //p" "$root/tools/packages"; done | xargs -n1 | sort -u | xargs)
	if ! command -v apt-get >/dev/null; then
		echo "dev: this needs your system's counterparts of these Debian packages: $wanted" >&2
		return
	fi
	absent=
	for package in $wanted; do
		dpkg-query -Wf '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
			absent="$absent $package"
	done
	[ -n "$absent" ] || return 0
	echo "dev: installing with apt-get:$absent" >&2
	sudo=$([ "$(id -u)" = 0 ] || echo sudo)
	$sudo apt-get update -qq >&2
	# shellcheck disable=SC2086
	$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $absent >&2
}

# build NAME [MESON OPTION]...: build in build/NAME, and print only what goes wrong.
build() {
	folder=$root/build/$1
	shift
	if [ ! -e "$folder/build.ninja" ]; then
		log=$(meson setup "$folder" "$root" "$@" 2>&1) || { echo "$log"; return 1; }
	fi
	log=$(ninja -C "$folder" 2>&1) || { echo "$log" | grep -v '^\[[0-9]*/'; return 1; }
}

# run_pytest FOLDER REPORT: run a folder's tests on $ISOTOP_BUILD, in a sandbox of their own.
run_pytest() (
	# A user is root in the sandbox, and would meet the real root's folder for pytest.
	scratch=$(mktemp -d)
	trap 'rm -rf "$scratch"' EXIT
	ISOTOP_LIBRARY=$ISOTOP_BUILD/lib/libisotop.so.1 PYTHONPATH=$root/bindings/python \
		"$root/tests/sandbox" "$PYTHON" -m pytest -q -rs -p no:cacheprovider "$1" \
		--basetemp "$scratch" --junit-xml "$2"
)
