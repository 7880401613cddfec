#include "lauxlib.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	lua_State *state = luaL_newstate();

	luaL_loadbufferx(state, data, size, "input", "t");
	lua_close(state);
	return 0;
}
