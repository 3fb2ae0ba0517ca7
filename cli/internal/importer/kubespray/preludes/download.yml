- name: Keep the download from replacing the installed kubeadm
  hosts: k8s_cluster
  gather_facts: false
  tags: always
  roles: DEFAULTS
  tasks:
    # On a control plane, the download copies kubeadm into bin_dir. So it gets another, with links to the other programs.
    - when: bin_dir is defined
      block:
        - name: Note the real bin_dir
          set_fact: {noderoll_bin_dir: "{{ noderoll_bin_dir | default(bin_dir) }}"}
        - name: Link its programs
          shell: mkdir -p "$PROGRAMS/.noderoll" && cd "$PROGRAMS/.noderoll" && ln -sfn "$PROGRAMS"/* . && rm -f kubeadm
          environment: {PROGRAMS: "{{ noderoll_bin_dir }}"}
        - name: Use the links as bin_dir
          set_fact: {bin_dir: "{{ noderoll_bin_dir }}/.noderoll"}
        - name: Refuse to download into the real bin_dir
          fail: {msg: "An extra variable sets bin_dir. Set it in the inventory, or import again with -e bin_dir=PATH."}
          when: bin_dir != noderoll_bin_dir + '/.noderoll'
