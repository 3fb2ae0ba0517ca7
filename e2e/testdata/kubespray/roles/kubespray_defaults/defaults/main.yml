bin_dir: "{{ inventory_dir }}/../../hosts/{{ inventory_hostname }}/bin"
local_release_dir: "{{ inventory_dir }}/../../hosts/{{ inventory_hostname }}/releases"
skip_downloads: false
download_run_once: false
