// Debian's static ncurses calls stat, which glibc exports only from 2.33. Before that it was this.
extern "C" {

int __xstat(int version, const char* path, void* status);

int stat(const char* path, void* status) {
#ifdef __x86_64__
  return __xstat(1, path, status);
#else
  return __xstat(0, path, status);
#endif
}
}
