TOOLS += $(patsubst cmd/%.c,%,$(wildcard cmd/ndb-*.c))
CHECK_PACKAGES += python3 redis-server sqlite3
