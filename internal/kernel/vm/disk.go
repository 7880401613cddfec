package vm

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/kernel/arch"
	"github.com/code-researcher/code-researcher/internal/text"
)

const (
	// QEMU accepts a connection before the guest listens. Only a stalled handshake shows that we came too early.
	firstHandshakeTime = 3 * time.Second
	retryPause         = 500 * time.Millisecond
	drainTime          = 5 * time.Second
)

// disk is a root on a disk image in syzkaller's style, where the agent is started over SSH.
type disk struct {
	image, device string
	// address is the loopback port that QEMU forwards to the guest's port 22.
	address string
	auth    ssh.AuthMethod
	archive []byte
	cancel  context.CancelFunc
	// done is closed when the SSH session has ended, or has been given up.
	done chan struct{}
}

func newDisk(image string, key []byte, files []File) (root, error) {
	auth, err := sshAuth(key)
	if err != nil {
		return nil, err
	}
	device, err := rootDevice(image)
	if err != nil {
		return nil, err
	}
	archive, err := tarArchive(files)
	if err != nil {
		return nil, err
	}
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}
	return &disk{
		image: image, device: device, address: address, auth: auth, archive: archive,
		cancel: func() {}, done: make(chan struct{}),
	}, nil
}

func sshAuth(key []byte) (ssh.AuthMethod, error) {
	if key == nil {
		return ssh.Password(""), nil
	}
	signer, err := ssh.ParsePrivateKey(key)
	if err != nil {
		return nil, fault.Setup("kernel.ssh_key cannot be used (%s); give a private key without a passphrase", err)
	}
	return ssh.PublicKeys(signer), nil
}

// isPacked reports whether an image starts as a qcow2, gzip or xz file does.
func isPacked(sector []byte) bool {
	magics := []string{"QFI\xfb", "\x1f\x8b", "\xfd7zXZ"}
	return slices.ContainsFunc(magics, func(magic string) bool { return bytes.HasPrefix(sector, []byte(magic)) })
}

// rootDevice names the first partition of an image that has a partition table, and otherwise the whole disk.
func rootDevice(image string) (string, error) {
	file, err := os.Open(image)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sector := make([]byte, 512)
	if _, err := io.ReadFull(file, sector); err != nil || isPacked(sector) {
		return "", fault.Setup("kernel.image is not a raw disk image; " +
			"decompress it, or run qemu-img convert -O raw on it")
	}
	if bytes.HasSuffix(sector, []byte{0x55, 0xaa}) {
		return "/dev/sda1", nil
	}
	return "/dev/sda", nil
}

func freeAddress() (string, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func tarArchive(files []File) ([]byte, error) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, file := range files {
		header := &tar.Header{Name: file.Path[1:], Mode: 0o755, Size: int64(len(file.Data)), Linkname: file.Link}
		if file.Link != "" {
			header.Typeflag = tar.TypeSymlink
		}
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := w.Write(file.Data); err != nil {
			return nil, err
		}
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	return archive.Bytes(), nil
}

func (d *disk) args() ([]string, string) {
	drive := []string{"-drive", "snapshot=on," + driveFile(d.image)}
	return append(drive, networkCard(arch.AMD64, ",hostfwd=tcp:"+d.address+"-:22")...), "root=" + d.device + " rw"
}

func (d *disk) start(ctx context.Context, output io.Writer, startErrors chan<- error) {
	ctx, d.cancel = context.WithCancel(ctx)
	go func() {
		defer close(d.done)
		// Each try waits longer, so that a slow guest gets through its handshake in the end.
		for limit := firstHandshakeTime; ctx.Err() == nil; limit += time.Second {
			err := d.connect(ctx, limit, output)
			if err == nil {
				return
			}
			select {
			case startErrors <- fmt.Errorf("SSH: %w", err):
				time.Sleep(retryPause)
			case <-ctx.Done():
			}
		}
	}()
}

// connect logs in, copies the files and runs the agent. It fails only if the agent was never started.
func (d *disk) connect(ctx context.Context, handshakeTime time.Duration, output io.Writer) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", d.address)
	if err != nil {
		return err
	}
	defer conn.Close()
	stopWatching := context.AfterFunc(ctx, func() { conn.Close() })
	defer stopWatching()
	handshakeTimer := time.AfterFunc(handshakeTime, func() { conn.Close() })
	server, channels, requests, err := ssh.NewClientConn(conn, d.address, &ssh.ClientConfig{
		User: "root", Auth: []ssh.AuthMethod{d.auth},
		// Ed25519 is the quickest under emulation, and some versions of dropbear offer RSA but have no such key.
		HostKeyAlgorithms: append([]string{ssh.KeyAlgoED25519}, ssh.SupportedAlgorithms().HostKeys...),
		HostKeyCallback:   ssh.InsecureIgnoreHostKey(), // the other end is our own QEMU, on loopback
	})
	handshakeTimer.Stop()
	if err != nil {
		return err
	}
	return d.runAgent(ssh.NewClient(server, channels, requests), output)
}

func (d *disk) runAgent(client *ssh.Client, output io.Writer) error {
	upload, err := client.NewSession()
	if err != nil {
		return err
	}
	upload.Stdin = bytes.NewReader(d.archive)
	if message, err := upload.CombinedOutput("tar -xf - -C /"); err != nil {
		return fmt.Errorf("copy files to the guest: %w: %s", err, text.Line(string(message), 300))
	}
	agent, err := client.NewSession()
	if err != nil {
		return err
	}
	agent.Stdout = output
	agent.Stderr = output
	if err := agent.Start("exec " + agentPath); err != nil {
		return err
	}
	_ = agent.Wait() // the console, not the connection, says how the job ended
	return nil
}

func (d *disk) drain(ending Ending) {
	if ending == Finished {
		select {
		case <-d.done:
		case <-time.After(drainTime):
		}
	}
}

func (d *disk) close() { d.cancel() }
