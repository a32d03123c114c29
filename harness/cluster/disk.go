package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
)

// ErrSharedDisk refuses a disk fault on an ordinary volume, which lies on the host's own file system.
var ErrSharedDisk = errors.New("the node has no disk of its own; start the scenario with harness.OwnDisks")

// attachDisk formats a sparse file and prints the loop device that it is attached to. Detaching
// a device that is held open only marks it, so the kernel frees it when the holder dies, however
// that happens. The loop covers another holder taking the same free device first.
const attachDisk = `
rm -f /disk.img
truncate -s 2G /disk.img
mkfs.ext4 -q -m 0 -E root_owner=999:999,lazy_itable_init=1,lazy_journal_init=1,nodiscard /disk.img
for attempt in 1 2 3 4 5 6 7 8 9 10; do
	device=$(losetup --find | cut -d' ' -f1)
	[ -b "$device" ] || mknod "$device" b 7 "${device#/dev/loop}"
	if losetup "$device" /disk.img; then
		exec 3< "$device"
		losetup --detach "$device"
		sleep infinity < /dev/null > /dev/null 2>&1 &
		echo "$device"
		exit
	fi
done
exit 1`

// onOwnDisk mounts the node's file system in a mount namespace that ends with the script, and goes
// on only if the mount's source is the loop device that is backed by this holder's own file.
const onOwnDisk = `
device=$1 script=$2
[ "$(losetup --noheadings --raw --output BACK-INO "$device")" = "$(stat -c %i /disk.img)" ]
exec unshare --mount sh -ec 'mount "$1" /mnt; [ "$(findmnt --noheadings --output SOURCE /mnt)" = "$1" ]; eval "$2"' sh "$device" "$script"`

func allowLoopDevices(host *container.HostConfig) {
	host.CapAdd = append(host.CapAdd, "SYS_ADMIN")
	host.SecurityOpt = []string{"apparmor=unconfined"} // Docker's profile forbids mount
	host.Devices = []container.DeviceMapping{{PathOnHost: "/dev/loop-control", PathInContainer: "/dev/loop-control", CgroupPermissions: "rwm"}}
	host.DeviceCgroupRules = []string{"b 7:* rmw"}
}

// createVolume gives the node an empty data directory.
func (n *Node) createVolume(ctx context.Context) error {
	options := client.VolumeCreateOptions{Name: n.containerName(), Labels: n.cluster.labels()}
	if n.cluster.Spec.OwnDisks {
		device, err := n.Shell(ctx, attachDisk)
		if err != nil {
			return fmt.Errorf("this Docker engine cannot give a node a loop device, which disk faults need: %w", err)
		}
		n.device = device
		options.DriverOpts = map[string]string{"type": "ext4", "device": device}
	}
	if _, err := n.cluster.engine.docker.VolumeCreate(ctx, options); err != nil {
		return fmt.Errorf("creating the volume of %s: %w", n.Name, err)
	}
	n.hasVolume = true
	return nil
}

// OnDisk runs a script with the node's own file system at /mnt.
func (n *Node) OnDisk(ctx context.Context, script string) (string, error) {
	if n.device == "" {
		return "", ErrSharedDisk
	}
	return n.Shell(ctx, onOwnDisk, n.device, script)
}

// SyncDisks makes all that the nodes with disks of their own have written so far survive a power cut.
func (c *Cluster) SyncDisks(ctx context.Context) error {
	if !c.Spec.OwnDisks {
		return nil
	}
	return Each(ctx, c.Up(), func(n *Node, ctx context.Context) error { return errorOf(n.OnDisk(ctx, "sync --file-system /mnt")) })
}
