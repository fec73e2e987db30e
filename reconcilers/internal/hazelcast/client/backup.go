package client

import (
	"context"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/wire"
)

const (
	typeStartBackup = 0x201F00

	passiveStateID = 3
)

// BackupState is how a member's latest backup stands. It does not say which that is.
type BackupState string

// The states of a backup that has begun.
const (
	BackupNotStarted BackupState = "NOT_STARTED"
	BackupInProgress BackupState = "IN_PROGRESS"
	BackupFailed     BackupState = "FAILURE"
	BackupSucceeded  BackupState = "SUCCESS"
)

// IsRunning reports whether the backup is yet to end.
func (s BackupState) IsRunning() bool { return s == BackupNotStarted || s == BackupInProgress }

// Backup is a member's account of its backups.
type Backup struct {
	// Enabled is false on open source, which accepts a request and does nothing.
	Enabled bool        `json:"isHotBackupEnabled"`
	Folder  string      `json:"backupDirectory"`
	State   BackupState `json:"backupTaskState"`
}

// StartBackup returns once every member has marked what to copy. They copy it afterwards.
func (c *Client) StartBackup(ctx context.Context) error {
	return c.call(ctx, typeStartBackup, nil, nil)
}

// MakePassive has the whole cluster refuse writes, until [Client.Activate].
func (c *Client) MakePassive(ctx context.Context) error {
	return c.call(ctx, typeChangeClusterState, func(w *wire.Writer) { w.Int32(passiveStateID) }, nil)
}
