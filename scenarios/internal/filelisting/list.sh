# Prints the tree below the working directory as NUL-terminated records:
#   entry PATH, ATTRIBUTES    for each file, symbolic link and directory
#   SHA256  PATH              for each file under 128 MiB
#   end
# It skips kernel file systems, logs, and the runtime's and the pods' own storage. In /dev
# it lists only links: find takes a bind-mounted device, whose reads block, for a regular file.
list() {
  find . \( -path ./proc -o -path ./sys -o -path ./var/log -o -path ./run/log -o -path ./run/netns \
    -o -path './dev/*' ! -type l -o -path ./run/containerd \
    -o -path './var/lib/containerd/*' -o -path './var/lib/kubelet/pods/*' \) -prune -o "$@"
}
# A file can vanish meanwhile. One that remains without a digest fails the comparison.
set +e
exec 2>/dev/null
list \( -type f -printf 'entry %p\0%M %U:%G %s\0' -o \( -type l -o -type d \) -printf 'entry %p\0%M %U:%G %l\0' \)
if [[ -z ${is_quick-} ]]; then
  list -type f -size -128M -exec sha256sum --zero {} +
else
  hashed=(-size -1024k -regex '\./\(etc\|root\|var\)/.*')
  list -type f "${hashed[@]}" -exec sha256sum --zero {} +
  list -type f ! \( "${hashed[@]}" \) -printf '%T@/%s  %p\0'
fi
printf 'end\0'
