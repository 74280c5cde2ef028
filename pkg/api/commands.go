package api

// Command is one typed statement of the Admin API. WCL lowers to these.
type Command interface {
	// Tag is the value of the "command" field on the wire.
	Tag() string
	// Validate refuses what no Riverbed would accept, whatever its catalog holds.
	Validate() error
}

var commandDecoders = decodersOf(
	decoderFor[Describe],
	decoderFor[Show],
	decoderFor[Rename],
	decoderFor[Drop],
	decoderFor[Alter],

	decoderFor[CreateDomain],
	decoderFor[CreateSpace],
	decoderFor[CreateFeed],
	decoderFor[SealFeed],
	decoderFor[SplitFeed],
	decoderFor[MergeFeed],
	decoderFor[SetHistoryPolicy],
	decoderFor[ClearHistoryPolicy],
	decoderFor[SetQuota],
	decoderFor[DropQuota],

	decoderFor[CreateWriter],
	decoderFor[OpenWriterSession],
	decoderFor[RevokeWriterSession],
	decoderFor[AllocateWriterSequence],

	decoderFor[DefineStateStore],
	decoderFor[AlterStateStore],
	decoderFor[RebuildStateStore],
	decoderFor[RecoverStateStore],
	decoderFor[DefineIndex],
	decoderFor[RebuildIndex],
	decoderFor[RebuildIndexesInDomain],
	decoderFor[GetIndex],
	decoderFor[ScanStateStore],
	decoderFor[ScanFeed],
	decoderFor[InspectCopies],
	decoderFor[InspectCollisions],
	decoderFor[SetSchema],
	decoderFor[ClearSchema],

	decoderFor[CreateReader],
	decoderFor[SeekReader],
	decoderFor[CreateSubscription],
	decoderFor[SeekSubscription],
	decoderFor[InspectQuarantine],
	decoderFor[ReleaseQuarantine],

	decoderFor[DefinePipe],
	decoderFor[PausePipe],
	decoderFor[ResumePipe],
	decoderFor[MovePipe],
	decoderFor[RetryPipe],
	decoderFor[CreateRejects],

	decoderFor[CreateRole],
	decoderFor[GrantAccess],
	decoderFor[RevokeAccess],
	decoderFor[ExplainAccess],
	decoderFor[SetOwner],
	decoderFor[Declassify],
	decoderFor[IssueKey],
	decoderFor[RevokeKey],

	decoderFor[RegisterStorageNode],
	decoderFor[ReportNodeCapacity],
	decoderFor[DrainStorageNode],
	decoderFor[UndrainStorageNode],
	decoderFor[RetireStorageNode],
	decoderFor[InspectDrain],
	decoderFor[InspectPlacement],
	decoderFor[RecoverFeed],
	decoderFor[RemoveControlVoter],
	decoderFor[RecoverRiverbed],
)
