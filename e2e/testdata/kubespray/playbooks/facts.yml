- import_playbook: groups.yml
- name: Gather facts
  hosts: k8s_cluster
  roles: [kubespray_defaults]
  tasks:
    - raw: mkdir -p {{ local_release_dir }}
    - set_fact: {ansible_default_ipv4: {address: 192.0.2.1}, cacheable: true}
