# SPDX-License-Identifier: GPL-2.0-or-later
# "make coverage". ONLY names some collections or programs, as selftests/run takes them.

.PHONY: coverage

coverage:
	$(Q)tools/coverage/run $(ONLY)
