#!/bin/sh
# Runs in a guest at boot, and makes it a node. `settings` gives NAME, ADDRESS, ROUTER, PODS and ALL_PODS.
set -eu
. /mnt/settings
modprobe -a overlay br_netfilter nf_conntrack virtio_console
systemd-run sh -c 'journalctl --follow --lines=all > /dev/hvc0'
sysctl -qw net.ipv4.ip_forward=1
hostname "$NAME"
ip address add "$ADDRESS" dev eth0
ip link set eth0 up
ip route add default via "$ROUTER"

mkdir -p /etc/cni/net.d
cat > /etc/cni/net.d/pods.conflist <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{
  "type": "bridge", "bridge": "pods", "isGateway": true, "hairpinMode": true,
  "ipam": {"type": "host-local", "subnet": "$PODS", "routes": [{"dst": "0.0.0.0/0"}]}}]}
END
cp /mnt/containerd.toml /etc/containerd/config.toml
systemctl start containerd
# Each archive is saved under the image's name, since it holds only the tag.
cd /mnt/images
find . -type f | while read -r archive; do
  ctr --namespace k8s.io images import --base-name "${archive#./}" "$archive"
done

run() { systemd-run --unit "$1" --property Restart=always "$@" --kubeconfig /mnt/kubeconfig; }
run kube-proxy --cluster-cidr "$ALL_PODS" --conntrack-max-per-core 0
# Nothing answers at that name server. Without one, the kubelet warns in an Event for each pod.
run kubelet --config /mnt/kubelet.yaml --node-ip "${ADDRESS%/*}" --cluster-dns "$ROUTER" \
  --node-labels node.kubernetes.io/instance-type=c6i.large
