"""Filter compile_commands.json down to one command for each file and set of macros.

clang-tidy analyses a file once for each of its commands, and many test programs share files.
"""

import json
import re
import sys

OWN_MACRO = re.compile(r"-D(?!SOURCE_ROOT|BUILD_ROOT)\S+")

unique = {(entry["file"], *sorted(OWN_MACRO.findall(entry["command"]))): entry
          for entry in json.load(sys.stdin)}
json.dump(list(unique.values()), sys.stdout)
