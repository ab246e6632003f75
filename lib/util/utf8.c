#include "util/utf8.h"

size_t utf8_next(const char *text, uint32_t *code)
{
	static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;

	*code = bytes[0] < 0x80 ? bytes[0] : NOT_UTF8;
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return 1;

	size_t length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
	uint32_t decoded = bytes[0] & (0x7fU >> length);

	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 1;
		decoded = decoded << 6 | (bytes[i] & 0x3f);
	}
	if (decoded < least[length] || decoded > 0x10ffff ||
	    (decoded >= 0xd800 && decoded < 0xe000))
		return 1;
	*code = decoded;
	return length;
}
