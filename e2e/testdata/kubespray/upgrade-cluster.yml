# A stand-in with the shapes of kubespray's playbook that matter to noderoll. Every host is a folder on this machine.
- import_playbook: playbooks/groups.yml

- name: Before the cordon
  hosts: k8s_cluster
  roles: [kubespray_defaults]
  tasks:
    - name: Require the address of every other host
      assert: {that: "hostvars[item].ansible_default_ipv4 is defined"}
      loop: "{{ groups.kube_control_plane + groups.kube_node }}"
      tags: preinstall
    - name: Download
      when: not skip_downloads
      tags: download
      block:
        - name: Fetch the kubelet
          get_url: {url: "{{ mirror }}/kubelet?for={{ inventory_hostname }}", dest: "{{ local_release_dir }}/kubelet-{{ kube_version }}-amd64", force: true}
          when: not download_run_once or inventory_hostname == groups.kube_control_plane[0]
        - name: Fill the cache
          copy: {src: "{{ local_release_dir }}/kubelet-{{ kube_version }}-amd64", dest: "{{ playbook_dir }}/cache"}
          when: download_run_once and inventory_hostname == groups.kube_control_plane[0]
        - name: Copy from the cache
          copy: {src: "{{ playbook_dir }}/cache", dest: "{{ local_release_dir }}/kubelet-{{ kube_version }}-amd64"}
          when: download_run_once
        - name: Put kubeadm in place
          shell: echo new >{{ local_release_dir }}/kubeadm-{{ kube_version }}-amd64 && {{ bin_dir }}/runtime
        - name: Install kubeadm
          copy: {content: new, dest: "{{ bin_dir }}/kubeadm"}
          when: "'kube_control_plane' in group_names"

- name: Upgrade the node
  hosts: kube_control_plane:kube_node
  roles: [kubespray_defaults]
  tags: node
  tasks:
    - assert: {that: not upgrade_node_always_cordon}
    - {name: Install an add-on, fail: {}, tags: addon}
    - import_tasks: quick.yml
    - import_tasks: upgrade.yml
    - {include_tasks: "{{ item }}", loop: "{{ post_upgrade_hooks | default([]) }}"}
