/*
 * asan_first.c
 *	  Starts a preloaded ASan before any other library.
 *
 * Otherwise it starts at the first allocation.  In Debian's server that comes while a library holds
 * glibc's locale lock, which ASan's start then spoils, and the server hangs.
 */

extern void __asan_init(void);

__attribute__((constructor)) static void
start_asan(void)
{
	__asan_init();
}
