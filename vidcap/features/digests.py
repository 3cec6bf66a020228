from vidcap.runtime.fingerprint import Digests as Digests
