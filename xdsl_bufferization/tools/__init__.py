"""What a person looks at: reports, the lifetime picture and the checking command."""
