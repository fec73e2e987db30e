package client

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/wire"
)

const (
	typeDumpThreads = 0x200700
	typeDescribeJar = 0xFE1100
	typeUploadPart  = 0xFE1200

	partSize = 4 << 20
	// mainTimeout is below the five minutes after which a member drops a silent client.
	mainTimeout = 4 * time.Minute
)

// ErrNotRun marks an error after which a jar's main method cannot have been called.
var ErrNotRun = errors.New("the jar did not reach the member")

// Launch says how to run a jar. The member calls its main method, which submits the job, and
// answers when that returns. Each request that arrives does so anew. Meanwhile it keeps the
// connection busy, and one of the few threads with which the member serves clients.
type Launch struct {
	JobName string
	// MainClass is empty for the one in the jar's manifest.
	MainClass string
}

// describe writes the request that begins an upload or, without a digest, runs a file.
func (l Launch) describe(session uuid.UUID, file, digest string) func(*wire.Writer) {
	return func(w *wire.Writer) {
		w.UUID(session)
		w.Bool(digest == "") // The jar is on the member.
		w.Text(file)
		w.Text(digest)
		w.Null() // A snapshot to start from.
		w.Text(l.JobName)
		w.OptionalText(l.MainClass)
		w.Texts(nil) // Arguments.
	}
}

// RunFile runs a jar that the member has.
func (c *Client) RunFile(ctx context.Context, launch Launch, path string) error {
	return c.callMain(ctx, typeDescribeJar, launch.describe(uuid.New(), path, ""))
}

// RunUpload sends the member a jar, which it runs on getting the last part.
func (c *Client) RunUpload(ctx context.Context, launch Launch, jar *io.SectionReader) error {
	session, whole := uuid.New(), sha256.New()
	if _, err := io.Copy(whole, jar); err != nil {
		return notRun(err)
	}
	if err := c.call(ctx, typeDescribeJar, launch.describe(session, "job", hex.EncodeToString(whole.Sum(nil))), nil); err != nil {
		return notRun(err)
	}
	parts := (jar.Size() + partSize - 1) / partSize
	for number := int64(1); ; number++ {
		part, err := io.ReadAll(io.NewSectionReader(jar, (number-1)*partSize, partSize))
		if err != nil {
			return notRun(err)
		}
		write := func(w *wire.Writer) {
			w.UUID(session)
			w.Int32(int32(number))
			w.Int32(int32(parts))
			w.Bytes(part)
			w.Int32(int32(len(part)))
			w.Text(fmt.Sprintf("%x", sha256.Sum256(part)))
		}
		if number >= parts {
			return c.callMain(ctx, typeUploadPart, write)
		}
		if err := c.call(ctx, typeUploadPart, write, nil); err != nil {
			return notRun(err)
		}
	}
}

func notRun(cause error) error { return fmt.Errorf("%w: %w", ErrNotRun, cause) }

// callMain sends the request on which the member calls the main method.
func (c *Client) callMain(ctx context.Context, requestType int32, write func(*wire.Writer)) error {
	ctx, cancel := context.WithTimeout(ctx, mainTimeout)
	defer cancel()
	var parameters wire.Writer
	write(&parameters)
	_, err := c.conn.Call(ctx, requestType, &parameters)
	if errors.Is(err, wire.ErrNotSent) {
		return notRun(err)
	}
	return err
}

// MayBeInMain is false only if the member is in no jar's main method. Nothing but a thread
// dump shows that, which pauses a member with a large heap: ask seldom.
func (c *Client) MayBeInMain(ctx context.Context) (bool, error) {
	var dump string
	const onlyDeadlocks = false
	err := c.call(ctx, typeDumpThreads, func(w *wire.Writer) { w.Bool(onlyDeadlocks) }, func(r *wire.Reader) { dump = r.Text() })
	return slices.ContainsFunc(strings.Split(dump, "\n\""), servesAnotherClient), err
}

// servesAnotherClient reads one thread of a dump. That has too few frames to tell what the
// task is, but a thread of a pool holds its worker's lock for as long as it has one.
func servesAnotherClient(thread string) bool {
	name, state, _ := strings.Cut(thread, `"`)
	return strings.Contains(name, ".client.thread-") &&
		strings.Contains(state, "- java.util.concurrent.ThreadPoolExecutor$Worker@") && !strings.Contains(state, "ThreadDumpGenerator")
}
